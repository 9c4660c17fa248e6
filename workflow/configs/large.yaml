# Kurbakov's tables 4 to 8 on SUSY, HIGGS and epsilon. They take about 30 GB of disk, and days with every peer.
experiments:
  - &table7
    name: susy
    kind: large_scale
    data: susy
    metric: accuracy
    C: 10
    gamma: 0.25
    time_limit: 86400
    methods:
      - {method: mean_rule, n_estimators: 8}
      - {method: mean_rule, n_estimators: 1}
      - {method: mean_rule, n_estimators: 32}
      - {method: mean_rule, n_estimators: 32, sample_size: 10000}
      - subsample
      - streaming
      - sgd
      - averaged_sgd
      - libsvm
      - onedal
      - {method: bagging, n_estimators: 1}
      - {method: bagging, n_estimators: 2}
      - {method: bagging, n_estimators: 5}

  - {<<: *table7, name: higgs, data: higgs}

  - name: epsilon_scaling
    kind: scaling
    data: epsilon
    C: 10
    gamma: 0.25
    subsample_size: 200
    seeds: 3
    workers: [1, 2, 4, 8]
    threads: [1, 2, 4]

  - name: epsilon_memory
    kind: large_scale
    data: epsilon
    metric: auc
    C: 10
    gamma: 0.25
    time_limit: 7200
    memory_limit_mb: 8000
    methods:
      - {method: mean_rule, n_estimators: 8, subsample_size: 200}
      - {method: mean_rule, n_estimators: 2, subsample_size: 200}
      - {method: mean_rule, n_estimators: 4, subsample_size: 200}
      - {method: block_minimisation, sweeps: 1}
      - {method: block_minimisation, sweeps: 2}
      - {method: block_minimisation, sweeps: 3}
      - streaming
