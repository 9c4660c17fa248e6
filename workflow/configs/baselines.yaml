# Every textbook method, on data that ships with scikit-learn.
experiments:
  - name: classifiers
    kind: baselines
    data: breast_cancer
    textbook: true
    methods:
      [majority, lda, indicator_regression, logistic, perceptron, widrow_hoff, mlp, pruned_mlp, naive_bayes,
       anyboost, stepwise, random_forest, boosting, listbb, parzen, tfidf, sgd, svm, svm_one_against_rest, svm_linear,
       svm_polynomial, hard_margin_svm, pca, mean_rule, relevance, streaming]

  - name: regressors
    kind: baselines
    data: diabetes
    methods:
      [mean, ridge, stepwise_regression, random_forest_regression, boosting_regression, mlp_regression,
       parzen_regression, sgd_regression, svr, pca_regression, relevance_regression, streaming_regression]

  # The SVM exercise, on an invented table of categorical features.
  - name: patients
    kind: baselines
    data: patients
    methods: [svm_linear, svm_polynomial, svm, svm_one_against_rest, hard_margin_svm]

  - name: learning_curves
    kind: learning_curve
    data: digits
    positive: 8
    splits: 3
    methods: [lda, random_forest, parzen, svm, relevance, streaming]
