"""What the solvers minimise: losses, penalties and SVM duals, a file for each."""
