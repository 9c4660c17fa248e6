"""The public files that the catalogue uses, and fetching them."""

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

from kernsift.compute.cache import cache_folder
from kernsift.data.files import OPENERS, DataError, atomic


class Remote(NamedTuple):
    """`checksum` is "algorithm:hex". A libsvm file that has no published one is checked by its shape."""

    url: str
    checksum: str | None = None
    of_contents: bool = False  # the checksum is of what the archive holds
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
}


def fetch(name: str) -> Path:
    """A checked copy: from the folder `KERNSIFT_DATA`, from the cache, or else downloaded into the cache."""
    remote, folder = REMOTES[name], os.environ.get("KERNSIFT_DATA")
    if folder and (Path(folder) / name).is_file():
        return _checked((Path(folder) / name).absolute(), remote, str(Path(folder) / name))
    target = cache_folder("downloads") / name
    if target.is_file():
        return _checked(target, remote, str(target))
    import pooch
    from requests import RequestException

    with atomic(target) as scratch:
        try:
            pooch.HTTPDownloader(timeout=30, chunk_size=1 << 20)(remote.url, str(scratch), None)
        except RequestException as error:
            place = Path(folder or "$KERNSIFT_DATA") / name
            cause = f"could not be downloaded from {remote.url} ({type(error).__name__})"
            raise DataError(f"{name} {cause}; fetch it another way and put it at {place} or {target}") from None
        if remote.checksum:
            _checked(scratch, remote, f"{name} from {remote.url}")
    try:  # the shape is checked in place, so that the unpacked copy and the index are kept
        return _checked(target, remote, f"{name} from {remote.url}")
    except DataError:
        target.unlink()
        raise


def _checked(path: Path, remote: Remote, label: str) -> Path:
    if remote.checksum:
        algorithm, expected = remote.checksum.split(":")
        with (OPENERS[path.suffix] if remote.of_contents else open)(path, "rb") as file:
            try:
                found = hashlib.file_digest(file, algorithm).hexdigest()
            except (EOFError, OSError) as error:
                raise DataError(f"{label}: the archive is truncated or damaged ({error})") from None
        if found != expected:
            raise DataError(f"{label}: wrong checksum ({algorithm} is {found}, and should be {expected})")
    if remote.shape:
        from kernsift.data.formats.libsvm import open_libsvm

        source = open_libsvm(path)
        if (shape := (len(source), source.width)) != remote.shape:
            raise DataError(f"{label}: rows and features are {shape}, and should be {remote.shape}")
    return path
