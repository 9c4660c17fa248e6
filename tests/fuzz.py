"""Fuzz the libsvm parser and the model loader for some seconds each: python tests/fuzz.py SECONDS

The parser must agree with a plain Python one, and a damaged model must be refused or predict as before.
"""

import os
import re
import sys
import tempfile
import time
from pathlib import Path

NUMBER = rb"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,9})?"


def plain_parse(text):
    """(labels, rows as dicts), or None for a file that must be refused."""
    labels, rows, grouped = [], [], set()
    for line in re.split(rb"[\r\n]", text):
        if not (tokens := re.findall(rb"[^ \t]+", re.sub(rb"(?<=\d):[ \t]+", b":", line.split(b"#")[0]))):
            continue
        labels.append(float(tokens.pop(0)) if re.fullmatch(NUMBER, tokens[0]) else None)
        pairs = [re.fullmatch(rb"(\d{1,18}):(%s)" % NUMBER, t) for t in tokens if not re.fullmatch(rb"qid:\d{1,18}", t)]
        grouped.add(len(pairs) < len(tokens))
        if not all(pairs) or (labels[-1] is None and tokens[0].startswith(b"q")):
            return None
        rows.append({int(pair[1]): float(pair[2]) for pair in pairs})
        if len(rows[-1]) < len(pairs) or float("inf") in map(abs, [labels[-1] or 0, *rows[-1].values()]):
            return None
    return (labels, rows) if len(grouped) == len({label is None for label in labels}) == 1 else None


def mutated(data, random, alphabet):
    data = bytearray(data)
    for _ in range(random.integers(1, 4)):
        at = random.integers(len(data) + 1)
        data[at : at + random.integers(3)] = random.choice(alphabet, random.integers(3)).astype("u1").tobytes()
    return bytes(data[: random.integers(len(data))] if random.random() < 0.1 else data)


def main(seconds, folder):
    import numpy as np

    from kernsift import ExactSVC, load_model, open_libsvm
    from kernsift.data.files import DataError
    from kernsift.data.formats import libsvm

    random, path, counts = np.random.default_rng(0), folder / "case", [0, 0]
    seeds = [
        b"1 1:0.5 3:-2e3\n-1 2:1.234567890123 # note\r\n+1.0 7:.5 4:1\n",
        b"2 qid:1 0:1\n3 qid:2 10:12345678.123456789012345",
    ]
    path.write_bytes(seeds[0])
    open_libsvm(path)  # compiles, before the clock starts
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        path.write_bytes(text := mutated(seeds[counts[0] % 2], random, list(b"0123456789 \t\r\n:#.eE+-,qid\0\xff")))
        libsvm.BLOCK_BYTES, counts[0] = int(random.integers(8, 90)), counts[0] + 1
        try:
            source = open_libsvm(path)
        except DataError:
            assert plain_parse(text) is None, text
            continue
        X, y = source.read()
        rows = [
            dict(zip((X.indices[a:b] + source.base).tolist(), X.data[a:b], strict=True))
            for a, b in zip(X.indptr, X.indptr[1:], strict=False)
        ]
        assert plain_parse(text) == ([None] * len(rows) if y is None else y.tolist(), rows), text

    X = random.normal(size=(30, 3))
    ExactSVC().fit(X, X[:, 0] > 0).save(path)
    saved, scores, end = path.read_bytes(), load_model(path).decision_function(X), time.monotonic() + seconds
    while time.monotonic() < end:
        path.write_bytes(mutated(saved, random, 256))
        counts[1] += 1
        try:
            model = load_model(path)
        except DataError:
            continue
        assert np.array_equal(model.decision_function(X), scores)
    print(f"{counts[0]} files and {counts[1]} models: no fault")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=scratch, KERNSIFT_CACHE=scratch)
        main(float(sys.argv[1]), Path(scratch))
