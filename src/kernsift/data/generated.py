"""Data sets that are made here rather than measured. Results on them say nothing about real sets."""

from collections.abc import Iterator

import numpy as np

from kernsift.compute.arrays import Array, spans


def noisy_rows(count: int, width: int = 18, seed: int = 0, part: int = 0) -> Iterator[tuple[Array, Array]]:
    """Blocks of normal rows whose label is a noisy, wavy function of the first eight columns.

    `seed` fixes the function, and `part` gives independent rows from it.
    """
    random = np.random.default_rng(seed)
    mixing, amplitudes = random.normal(size=(8, 24)) / np.sqrt(8), random.normal(size=24)
    phases = random.uniform(0, 2 * np.pi, 24)

    def wave(rows: Array) -> Array:
        return np.cos(1.3 * rows[:, :8] @ mixing + phases) @ amplitudes

    reference = wave(random.normal(size=(100_000, 8)))
    random = np.random.default_rng([seed, part + 1])
    for span in spans(count, max(1, (1 << 20) // width)):
        rows = random.normal(size=(span.stop - span.start, width))
        odds = 2.2 * (wave(rows) - reference.mean()) / reference.std()
        yield rows, np.where(random.logistic(size=len(rows)) < odds, 1, -1)


def distorted_digits(images: Array, labels: Array, count: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Random 8 x 8 digits, each shifted by up to a pixel each way, with noise on its ink; as rows in [0, 1]."""
    chosen = random.integers(len(images), size=count)
    padded = np.pad(images[chosen] / 16, ((0, 0), (1, 1), (1, 1)))
    down, right = random.integers(3, size=(2, count, 1, 1))
    shifted = padded[np.arange(count)[:, None, None], down + np.arange(8)[:, None], right + np.arange(8)]
    noisy = np.clip(shifted + 0.15 * random.normal(size=shifted.shape) * (shifted > 0), 0, 1)
    return noisy.reshape(count, -1).round(3), labels[chosen]


def invented_patients(count: int = 240) -> dict[str, Array]:
    """Categorical signs of three made-up conditions. Each sign is the condition's usual one three times in four."""
    usual = {
        "temperature": ("normal", "raised", "high"),
        "cough": ("none", "dry", "wet"),
        "pain": ("head", "head", "chest"),
        "onset": ("slow", "sudden", "slow"),
        "appetite": ("normal", "poor", "poor"),
    }
    random = np.random.default_rng(0)
    conditions = random.integers(3, size=count)
    shown = np.where(
        random.random((len(usual), count)) < 0.75, conditions, random.integers(3, size=(len(usual), count))
    )
    table = {sign: np.array(values)[row] for (sign, values), row in zip(usual.items(), shown, strict=True)}
    table["age"] = random.choice(["young", "middle", "old"], count)
    return {**table, "label": np.array(["condition A", "condition B", "condition C"])[conditions]}
