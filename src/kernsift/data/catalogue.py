"""The data sets that a config can name. This imports nothing heavy, since the Snakefile reads it."""

from typing import Any, NamedTuple

from kernsift.data.real_tables import REAL_TABLES


class Entry(NamedTuple):
    """A data set.

    Attributes
    ----------
    about : str
        What it holds, and who made it.
    train, test : str
        Its files: downloads, or else files that `derive` writes.
    downloads : tuple of str
        The public files that it needs.
    test_rows : int or None
        How many of the last rows of `train` are the test rows.
    regression : bool
    options : dict
        How to read it, in the keys of a config's own data.
    """

    about: str
    train: str
    test: str | None = None
    downloads: tuple[str, ...] = ()
    test_rows: int | None = None
    regression: bool = False
    options: dict[str, Any] = {}  # noqa: RUF012


def _libsvm(about: str, *names: str, test_rows: int | None = None) -> Entry:
    train, *test = (f"libsvm/{name}" for name in names)
    return Entry(f"{about}, from the LIBSVM collection", train, test[0] if test else None, (train, *test), test_rows)


def _real_table(name: str) -> Entry:
    table, file = REAL_TABLES[name], f"tables/{name}.csv.gz"
    return Entry(table.about, file, downloads=(file,), regression=table.regression)


_RS126 = "protein/rs_126.data"
_CB513 = "protein/cb_513.data"
_CHAINS = "protein/chains_10k.data"
MNIST = tuple(f"mnist/{part}-{kind}-ubyte.gz" for part in ("train", "t10k") for kind in ("images-idx3", "labels-idx1"))
_DIGITS = "handwritten digits (Alpaydin and Kaynak)"

CATALOGUE = {
    "breast_cancer": Entry("Wisconsin diagnostic breast cancer (Wolberg, Street and Mangasarian)", "train.csv"),
    "digits": Entry(f"8 x 8 {_DIGITS}", "train.csv"),
    "diabetes": Entry("diabetes progression (Efron, Hastie, Johnstone and Tibshirani)", "train.csv", regression=True),
    "derived_digits": Entry(
        f"derived, not measured: shifted, noisy copies of the {_DIGITS}; the test digits were set aside first",
        "train.svm",
        "test.svm",
    ),
    "patients": Entry("invented: categorical features of patients who do not exist", "train.csv"),
    "noisy_rows": Entry("generated: 1,000,000 normal rows of 18 features with noisy labels", "train.svm", "test.svm"),
    "rs126": Entry("RS126 protein chains (Rost and Sander 1993)", _RS126, downloads=(_RS126,)),
    "cb513": Entry(
        "tested on CB513 (Cuff and Barton 1999), trained on chains that share no run of 7 residues with it",
        "train.data",
        _CB513,
        (_CB513, _CHAINS),
    ),
    "cb513_three_states": Entry(
        "as cb513, with the states helix, strand and coil, and tested on every residue",
        "train.data",
        _CB513,
        (_CB513, _CHAINS),
        options={"states": 3},
    ),
    "bennett5": Entry(
        "Bennett5 magnetisation (NIST StRD)", "train.csv", downloads=("nist/Bennett5.dat",), regression=True
    ),
    "mnist": Entry("MNIST (LeCun, Cortes and Burges), pixels over 255", "train.svm", "test.svm", MNIST),
    "mnist784": Entry(
        "MNIST (LeCun, Cortes and Burges), smoothed and at unit length, 8 against the rest",
        "train.svm",
        "test.svm",
        MNIST,
    ),
    "ijcnn1": _libsvm("ijcnn1", "ijcnn1.trn.bz2", "ijcnn1.tst.bz2"),
    "a9a": _libsvm("a9a (Adult)", "a9a", "a9a.t"),
    "heart_scale": _libsvm("Statlog heart", "heart_scale"),
    "susy": _libsvm("SUSY (Baldi, Sadowski and Whiteson)", "SUSY.xz", test_rows=500_000),
    "higgs": _libsvm("HIGGS (Baldi, Sadowski and Whiteson)", "HIGGS.xz", test_rows=500_000),
    "epsilon": _libsvm("epsilon (PASCAL challenge 2008)", "epsilon_normalized.bz2", "epsilon_normalized.t.bz2"),
    **{name: _real_table(name) for name in REAL_TABLES},
}
