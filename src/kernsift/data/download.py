"""The public files that the catalogue uses, and fetching them."""

import gzip
import hashlib
import os
from pathlib import Path
from typing import NamedTuple

from kernsift.compute.cache import cache_folder
from kernsift.data.files import OPENERS, DataError, atomic
from kernsift.data.real_tables import REAL_TABLES


class Remote(NamedTuple):
    """A public file.

    Attributes
    ----------
    url : str
    checksum : str or None
        As "algorithm:hex".
    of_contents : bool
        Whether the checksum is of what the archive holds.
    shape : (int, int) or None
        The rows and features of a libsvm file that has no published checksum.
    """

    url: str
    checksum: str | None = None
    of_contents: bool = False
    shape: tuple[int, int] | None = None


_GITHUB = "https://raw.githubusercontent.com"
_PROTEINS = f"{_GITHUB}/Pheox/ca-protein-predictor/e7a6de8ad991ac14e7ea01856520ad294feff060/data/datasets"
_CHAINS = f"{_GITHUB}/JiayingLi/Protein-Secondary-Structure-Prediction-using-Convolution-Neural-Network"
_LIBSVM = "https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/binary"
_MNIST = {
    "train-images-idx3-ubyte.gz": "6bbc9ace898e44ae57da46a324031adb",
    "train-labels-idx1-ubyte.gz": "a25bea736e30d166cdddb491f175f624",
    "t10k-images-idx3-ubyte.gz": "2646ac647ad5339dbf082846283269ea",
    "t10k-labels-idx1-ubyte.gz": "27ae3e4e09519cfbb04c329615203637",
}
REMOTES = {
    "protein/rs_126.data": Remote(
        f"{_PROTEINS}/rs_126.data", "sha256:c1aeb759254f1807a77617a66b960c660fd25a19d30c4cb8dc96045d1690faa8"
    ),
    "protein/cb_513.data": Remote(
        f"{_PROTEINS}/cb_513.data", "sha256:f3be8af2920cd316e1a1490d412795e03115159d53d35e48166ed3cfb4d8bc1e"
    ),
    "protein/chains_10k.data": Remote(
        f"{_CHAINS}/115c64593224ddb62e9638f7317a6ed374456ad5/training.data",
        "sha256:1779033e28f14c5d372286698186e39a0777ec995a8947dc2e9cb4f69c664e7a",
    ),
    "nist/Bennett5.dat": Remote(
        "https://www.itl.nist.gov/div898/strd/nls/data/LINKS/DATA/Bennett5.dat",
        "sha256:b34d160605b959c301d13aac6627b693743d32ad98a6c4f830a3f728cdff0f52",
    ),
    **{
        f"mnist/{name}": Remote(f"https://ossci-datasets.s3.amazonaws.com/mnist/{name}", f"md5:{md5}", True)
        for name, md5 in _MNIST.items()
    },
    "libsvm/ijcnn1.trn.bz2": Remote(f"{_LIBSVM}/ijcnn1.bz2", shape=(49_990, 22)),
    "libsvm/ijcnn1.tst.bz2": Remote(f"{_LIBSVM}/ijcnn1.t.bz2", shape=(91_701, 22)),
    "libsvm/a9a": Remote(f"{_LIBSVM}/a9a", shape=(32_561, 123)),
    "libsvm/a9a.t": Remote(f"{_LIBSVM}/a9a.t", shape=(16_281, 122)),
    "libsvm/heart_scale": Remote(f"{_LIBSVM}/heart_scale", shape=(270, 13)),
    "libsvm/SUSY.xz": Remote(f"{_LIBSVM}/SUSY.xz", shape=(5_000_000, 18)),
    "libsvm/HIGGS.xz": Remote(f"{_LIBSVM}/HIGGS.xz", shape=(11_000_000, 28)),
    "libsvm/epsilon_normalized.bz2": Remote(f"{_LIBSVM}/epsilon_normalized.bz2", shape=(400_000, 2_000)),
    "libsvm/epsilon_normalized.t.bz2": Remote(f"{_LIBSVM}/epsilon_normalized.t.bz2", shape=(100_000, 2_000)),
    **{table.source_name: Remote(table.url, table.checksum) for table in REAL_TABLES.values()},
}
CONVERTED = {f"tables/{name}.csv.gz": table for name, table in REAL_TABLES.items()}
TIMEOUT_SECONDS = 30


def fetch(name: str) -> Path:
    """Return a checked copy of a file that the catalogue names.

    It is looked for in the folder `KERNSIFT_DATA` and then in the cache. Otherwise it is downloaded into the cache.

    Raises
    ------
    DataError
        If it cannot be downloaded, or fails its check.
    """
    folder = os.environ.get("KERNSIFT_DATA")
    cached = cache_folder("downloads") / name
    path = Path(folder, name).absolute() if folder and Path(folder, name).is_file() else cached
    if name in CONVERTED:
        if not path.is_file():
            from kernsift.data.public_copies import convert  # imports pandas

            convert(fetch(CONVERTED[name].source_name), CONVERTED[name], path)
        _check_shape(path, _table_shape(path), CONVERTED[name].shape)
        return path

    remote = REMOTES[name]
    if path.is_file():
        _check_checksum(path, remote, str(path))
    else:
        _download(name, remote, cached)
    if remote.shape:
        from kernsift.data.formats.libsvm import open_libsvm

        source = open_libsvm(path)
        _check_shape(path, (len(source), source.width), remote.shape)
    return path


def _download(name: str, remote: Remote, target: Path) -> None:
    import pooch

    with atomic(target) as scratch:
        try:
            pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS, chunk_size=1 << 20)(remote.url, str(scratch), None)
        except OSError as error:
            if error.errno is not None:  # the disk's fault; a failed request has no error number
                raise
            place = Path(os.environ.get("KERNSIFT_DATA") or "$KERNSIFT_DATA") / name
            cause = f"could not be downloaded from {remote.url} ({type(error).__name__})"
            raise DataError(f"{name} {cause}; fetch it another way and put it at {place} or {target}") from None
        _check_checksum(scratch, remote, f"{name} from {remote.url}")


def _check_checksum(path: Path, remote: Remote, label: str) -> None:
    if remote.checksum is None:
        return
    algorithm, expected = remote.checksum.split(":")
    opener = OPENERS[path.suffix] if remote.of_contents else open
    with opener(path, "rb") as file:
        try:
            found = hashlib.file_digest(file, algorithm).hexdigest()
        except (EOFError, OSError) as error:
            raise DataError(f"{label}: the archive is truncated or damaged ({error})") from None
    if found != expected:
        raise DataError(f"{label}: wrong checksum ({algorithm} is {found}, and should be {expected})")


def _check_shape(path: Path, found: tuple[int, int], expected: tuple[int, int]) -> None:
    """The file is kept. The fault may be the publisher's, and then another download of gigabytes would not help."""
    if found != expected:
        raise DataError(f"{path}: rows and features are {found}, and should be {expected}; mend it, or delete it")


def _table_shape(path: Path) -> tuple[int, int]:
    try:
        with gzip.open(path) as file:
            n_features = file.readline().count(b",")
            return file.read().count(b"\n"), n_features
    except (EOFError, gzip.BadGzipFile) as error:
        raise DataError(f"{path}: the archive is truncated or damaged ({error})") from None
