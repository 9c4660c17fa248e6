"""The catalogue's files that are made from others."""

import gzip
from collections.abc import Iterable
from itertools import starmap
from pathlib import Path
from typing import Any

import numpy as np

from kernsift.compute.arrays import Array, spans
from kernsift.data.catalogue import CATALOGUE, MNIST
from kernsift.data.download import fetch
from kernsift.data.files import atomic
from kernsift.data.formats.chains import read_chains
from kernsift.data.formats.libsvm import write_rows
from kernsift.data.generated import distorted_digits, invented_patients, noisy_rows
from kernsift.data.proteins import without_relatives

DERIVED_DIGITS = (40_000, 8000)  # training and test rows
TRAINING_DIGITS = 1400  # of the 1,797 originals; the others give the test rows
NOISY_ROWS = (1_000_000, 100_000)
BENNETT_HEADER_LINES = 60
MNIST_BLOCK_ROWS = 1000


def derive(name: str, folder: Path) -> None:
    """Write whichever of a catalogue entry's files are not downloads into a folder."""
    entry = CATALOGUE[name]
    train = folder / entry.train
    test = folder / (entry.test or "")
    match name:
        case "breast_cancer" | "digits" | "diabetes":
            bunch = _bundled(name)
            features = dict(zip(bunch.feature_names, bunch.data.T, strict=True))
            labels = bunch.target if entry.regression else bunch.target_names[bunch.target]
            _write_table(train, features | {"label": labels})
        case "bennett5":
            magnetism, time = np.loadtxt(fetch(entry.downloads[0]), skiprows=BENNETT_HEADER_LINES, unpack=True)
            _write_table(train, {"log time": time, "magnetism": magnetism})
        case "patients":
            _write_table(train, invented_patients())
        case "derived_digits":
            bunch = _bundled("digits")
            rng = np.random.default_rng(0)
            originals = np.split(rng.permutation(len(bunch.target)), [TRAINING_DIGITS])
            for path, rows, count in zip((train, test), originals, DERIVED_DIGITS, strict=True):
                copies = distorted_digits(bunch.images[rows], bunch.target[rows], count, rng)
                write_libsvm(path, [copies], entry.about)
        case "noisy_rows":
            write_libsvm(train, noisy_rows(NOISY_ROWS[0]), entry.about)
            write_libsvm(test, noisy_rows(NOISY_ROWS[1], part=1), entry.about)
        case "mnist" | "mnist784":
            for path, files in ((train, MNIST[:2]), (test, MNIST[2:])):
                images, labels = read_mnist(*files)
                blocks = ((images[block], labels[block]) for block in spans(len(labels), MNIST_BLOCK_ROWS))
                write_libsvm(path, starmap(_smoothed_eights, blocks) if name == "mnist784" else blocks, entry.about)
        case "cb513" | "cb513_three_states":
            tested, others = (read_chains(fetch(download)) for download in entry.downloads)
            lines = [f"{chain.residues}\n{chain.states}\n" for chain in without_relatives(others, tested)]
            with atomic(train) as scratch:
                scratch.write_text("".join(lines))


def read_mnist(images: str, labels: str) -> tuple[Array, Array]:
    """Return the pixels over 255 and the digits in two of MNIST's files, whose headers are 16 and 8 bytes."""
    pixels, digits = (np.frombuffer(gzip.decompress(fetch(name).read_bytes()), np.uint8) for name in (images, labels))
    return pixels[16:].reshape(-1, 784) / 255, digits[8:]


def write_libsvm(path: Path, blocks: Iterable[tuple[Array, Array]], comment: str) -> None:
    """Write blocks of rows and labels as a libsvm file that starts with a comment."""
    with atomic(path) as scratch, open(scratch, "w") as file:
        file.write(f"# {comment}\n")
        for rows, labels in blocks:
            write_rows(file, rows, labels)


def _smoothed_eights(pixels: Array, digits: Array) -> tuple[Array, Array]:
    """Kurbakov's mnist-784: a 3 x 3 mask with 1/2 at the centre and 1/16 around it, then unit length."""
    from scipy.ndimage import convolve

    mask = np.full((1, 3, 3), 1 / 16)
    mask[0, 1, 1] = 1 / 2
    smooth = convolve(pixels.reshape(-1, 28, 28), mask, mode="constant").reshape(-1, 784)
    return smooth / np.linalg.norm(smooth, axis=1, keepdims=True), np.where(digits == 8, -1, 1)


def _bundled(name: str) -> Any:
    from sklearn import datasets

    return getattr(datasets, f"load_{name}")()


def _write_table(path: Path, columns: dict[str, Any]) -> None:
    import pandas as pd

    with atomic(path) as scratch:
        pd.DataFrame(columns).to_csv(scratch, index=False)
