# Run this with: kernsift run kernsift.yaml
# Paths are relative to the folder that you run in. A mistyped key is reported with the nearest valid one.
experiments:
  # A small model: the few objects and comparison functions that matter. Up to a few thousand rows.
  - name: first
    kind: sweep
    data: breast_cancer  # a built-in set; for your own, use these lines instead:
    # data:
    #   train: measurements.csv  # or a libsvm file, FASTA, or a list of precomputed matrices
    #   label: diagnosis
    #   identifier: patient
    #   group: hospital  # rows to keep on one side of a split
    splits: 3
    # max_objects: 20
    # functions: [{form: rbf}, {form: distance}, "my_module:my_function"]

  # Textbook methods on the same splits.
  # - {name: plain, kind: baselines, data: breast_cancer, methods: [logistic, random_forest, svm]}

  # A study: every combination of the varied values, compared in one table and one figure.
  # - {name: study, kind: baselines, data: digits, methods: [auto, boosting], vary: {max_objects: [10, 30, 100]}}

  # A file larger than memory.
  # - {name: big, kind: large_scale, data: {train: big.svm, test: big.t}, methods: [mean_rule, streaming]}
