"""Run scikit-learn's own SVM tests, from the installed package, with kernsift's five classes standing in.

Only the test functions that fit one of the five are counted. Further arguments go to pytest, such as `--tb=short`.
"""

import os
import sys
from collections import defaultdict

import pytest
import sklearn.svm

import kernsift.svm
from kernsift.estimators.svm_base import ExactMachine


class Tally:
    """A pytest plugin. A test function passes if all of its cases do."""

    def __init__(self):
        self.current = None
        self.fitting = set()
        self.failures = defaultdict(list)

    def pytest_runtest_setup(self, item):
        self.current = f"{item.path.stem}::{item.originalname}"

    def pytest_runtest_logreport(self, report):
        if report.failed:
            self.failures[self.current].append(report.longrepr.reprcrash.message.splitlines()[0])


def main():
    tally, settings = Tally(), ExactMachine._settings

    def watched_settings(estimator):  # every fit begins with this
        tally.fitting.add(tally.current)
        return settings(estimator)

    ExactMachine._settings = watched_settings
    for name in kernsift.svm.__all__:
        setattr(sklearn.svm, name, getattr(kernsift.svm, name))
    modules = ["sklearn.svm.tests.test_svm", "sklearn.svm.tests.test_sparse"]
    options = ["-qq", "--tb=no", "-rN", "--disable-warnings", "-p", "no:cacheprovider", "-c", os.devnull]
    pytest.main(["--pyargs", *modules, *options, *sys.argv[1:]], [tally])

    for name, messages in tally.failures.items():
        print(f"fails  {name}: {messages[0][:100]}")
    counted = tally.fitting | set(tally.failures)
    print(f"{len(counted) - len(tally.failures)} of {len(counted)} test functions pass")


if __name__ == "__main__":
    main()
