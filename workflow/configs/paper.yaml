# The papers' experiments, on the data that can be had in minutes. docs/reproduction.md compares the results.
experiments:
  # Razin's protocol: 1,600 random windows, four splits, seven values of mu.
  - name: rs126_thesis
    kind: sweep
    data: rs126
    functions: thesis
    loss: hinge
    metric: accuracy
    split_by: rows
    train_size: 1600
    splits: 4
    C: 0.05
    mu: [0, 0.3, 0.5, 0.6, 0.8, 0.9999, 0.99999]
    selectivity: 0.05

  - &random
    name: rs126_random
    kind: sweep
    data: rs126
    functions: protein
    loss: hinge
    split_by: rows
    train_size: 1600
    splits: 4
    class_weight: balanced
    max_objects: 100
    function_selectivity: 0
    path: [1, 0.63, 0.4, 0.25, 0.16, 0.1, 0.063, 0.04, 0.025, 0.016, 0.01]

  - &chain
    <<: *random
    name: rs126_by_chain
    split_by: groups
    test_share: 0.5

  - {<<: *random, name: rs126_random_blosum, functions: blosum}

  - {<<: *chain, name: rs126_by_chain_blosum, functions: blosum}

  - name: bennett5
    kind: sweep
    data: bennett5
    split_by: rows
    train_size: 75
    splits: 20
    functions:
      - {form: squared_distance}
      - {form: rbf, gamma: 0.01}
      - {form: rbf, gamma: 0.1}
      - {form: rbf, gamma: 1}

  - name: matrix_steps
    kind: matrix_steps

  # Kurbakov's table 7.
  - name: mnist784
    kind: large_scale
    data: mnist784
    metric: accuracy
    C: 10
    gamma: 0.25
    seeds: 3
    methods:
      - {method: mean_rule, n_estimators: 8}
      - {method: mean_rule, n_estimators: 1}
      - {method: mean_rule, n_estimators: 32}
      - subsample

  - name: mnist784_peers
    kind: large_scale
    data: mnist784
    metric: accuracy
    C: 10
    gamma: 0.25
    time_limit: 60
    methods:
      - exact
      - {method: mean_rule, n_estimators: 8}
      - {method: mean_rule, n_estimators: 32, sample_size: 10000}
      - streaming
      - libsvm
      - onedal
      - {method: bagging, n_estimators: 1}
      - sgd
      - averaged_sgd
      - block_minimisation

  # Kurbakov's tables 4 to 6, on the workers that a small machine has.
  - name: mnist784_scaling
    kind: scaling
    data: mnist784
    metric: accuracy
    C: 10
    gamma: 0.25
    subsample_size: 200
    workers: [1, 2]
    threads: [1, 2]

  - name: cb513
    kind: large_scale
    data: cb513
    methods:
      - streaming

  # Helix, strand and coil. The accuracy is that field's Q3.
  - name: cb513_three_states
    kind: large_scale
    data: cb513_three_states
    metric: accuracy
    methods:
      - {method: streaming, max_objects: 1000, memory_mb: 5500}  # enough to learn from every window

  # kernsift with no settings, and with a hundred objects, beside boosted trees.
  - name: real_tables
    kind: baselines
    split_by: rows
    splits: 1
    methods:
      - auto
      - {method: auto, settings: {max_objects: 100}}
      - boosting
    vary:
      data:
        [adult, coil2000, credit_default, letter, phoneme, satimage, shuttle, spambase, splice,
         ames, bike, california, cpu_act, diamonds, house_16h, kin8nm, pol, power_plant, wine_quality]

  # Random rows are tested, as in the published results on this set.
  - name: covtype
    kind: large_scale
    data: covtype
    split_by: rows
    test_share: 0.2
    C: cv
    gamma: cv
    time_limit: 900
    methods:
      - mean_rule
      - exact
      - streaming
      - local
      - method: boosting
        settings: {max_leaf_nodes: 1023, max_iter: 200, l2_regularization: 1}
