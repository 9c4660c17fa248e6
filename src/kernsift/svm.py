"""scikit-learn's five kernel SVMs, with its arguments and attributes, out of core and within a memory budget.

Change ``from sklearn.svm import SVC`` to ``from kernsift.svm import SVC``.
"""

from kernsift.estimators.one_class import OneClassSVM
from kernsift.estimators.svc import SVC, NuSVC
from kernsift.estimators.svr import SVR, NuSVR

__all__ = ["SVC", "SVR", "NuSVC", "NuSVR", "OneClassSVM"]
