"""Classes and functions that are named as ``module:name``."""

import os
import pkgutil
import re
import sys
from typing import Any


def is_reference(name: str) -> bool:
    """Return whether a name has the form ``module:name``."""
    return re.fullmatch(r"[\w.]+:[\w.]+", name) is not None


def is_learner(reference: str) -> bool:
    """Return whether a reference names one of kernsift's learners."""
    return reference.startswith(("kernsift:", "kernsift.svm:"))


def resolve(reference: str, folder: str | None = None) -> Any:
    """Import what ``module:name`` names.

    Parameters
    ----------
    reference : str
        The module and the name in it.
    folder : str, optional
        Where to look for the module first; by default, the working folder. kernsift's own modules, and
        scikit-learn's, are never looked for there.

    Raises
    ------
    ValueError
        If the module is there, but the name cannot be imported from it.
    ModuleNotFoundError
        If a module is not installed.

    Examples
    --------
    >>> resolve("sklearn.linear_model:Ridge")
    <class 'sklearn.linear_model._ridge.Ridge'>
    """
    folder = folder or os.getcwd()
    installed = re.match(r"(kernsift|sklearn)[.:]", reference)
    if not installed and folder not in sys.path:
        sys.path.insert(0, folder)
    try:
        return pkgutil.resolve_name(reference)
    except ModuleNotFoundError:
        raise
    except (ImportError, AttributeError, SyntaxError) as error:
        raise ValueError(f"{reference} cannot be imported: {error}") from None
