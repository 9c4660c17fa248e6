# The demonstration: no network, about a minute on two cores. docs/configuration.md lists every key.
experiments:
  - name: breast_cancer
    kind: sweep
    data: breast_cancer
    splits: 2

  - name: digits
    kind: sweep
    data: digits
    positive: 8
    train_size: 500
    splits: 2

  - name: diabetes
    kind: sweep
    data: diabetes
    splits: 2

  - name: derived_digits
    kind: large_scale
    data: derived_digits
    positive: 8
    C: 10
    methods:
      - mean_rule
      - subsample
      - {method: streaming, max_objects: 300}

  - name: breast_cancer_baselines
    kind: baselines
    data: breast_cancer
    methods: [lda, naive_bayes, svm]
