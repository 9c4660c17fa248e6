# The demonstration: no network, about a minute on two cores. docs/configuration.md lists every key.
experiments:
  # A few training rows that tell tumours apart, and what each further one adds.
  - name: breast_cancer
    kind: sweep
    data: breast_cancer
    splits: 2

  # The same for numbers.
  - name: diabetes
    kind: sweep
    data: diabetes
    splits: 1

  # A study. The streaming machine learns its comparison function, here with three budgets of objects.
  - name: learned_function
    kind: baselines
    data: digits
    splits: 1
    methods: [streaming, logistic]
    vary:
      max_objects: [5, 20, 80]

  # An SVM from a file that is read a few rows at a time, beside boosted trees.
  - name: derived_digits
    kind: large_scale
    data: derived_digits
    positive: 8
    C: 10
    methods: [mean_rule, boosting]
