"""The data sets that a config can name. This imports nothing heavy, since the Snakefile reads it."""

from typing import NamedTuple


class Entry(NamedTuple):
    """`train` and `test` name downloads, or else files that `derive` writes."""

    about: str
    train: str
    test: str | None = None
    downloads: tuple[str, ...] = ()
    test_rows: int | None = None  # the last rows of `train`
    regression: bool = False


def _libsvm(about: str, *names: str, test_rows: int | None = None) -> Entry:
    train, *test = (f"libsvm/{name}" for name in names)
    return Entry(f"{about}, from the LIBSVM collection", train, test[0] if test else None, (train, *test), test_rows)


_RS126, _CB513, _CHAINS = "protein/rs_126.data", "protein/cb_513.data", "protein/chains_10k.data"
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
}
