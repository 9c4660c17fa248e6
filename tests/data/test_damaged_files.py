"""A damaged file of any format is read or refused with a message. It never ends in a traceback."""

import io
import os

import pandas as pd
import pytest

from kernsift.data.files import DataError
from kernsift.data.reading import open_file, training_labels

TRIALS = int(os.environ.get("KERNSIFT_FUZZ_TRIALS", 40))
MARKS = list(b"019 \t\r\n,;.:-/#%\"'{}>@?eEH\\\0\xff")
TABLE = pd.DataFrame(
    {
        "on": ["01/31/2024", "02/01/2024", "03/04/2024"],
        "x": [1.5, None, -2],
        "mass": ["7 kg", "8.5 kg", "9 kg"],
        "label": ["a", "b", "a"],
    }
)


def binary(write):
    write(buffer := io.BytesIO(), index=False)
    return buffer.getvalue()


SAMPLES = {
    "a.csv": TABLE.to_csv(index=False).encode(),
    "b.csv": TABLE.to_csv(sep=";", decimal=",", header=False, index=False).encode(),
    "r.txt": TABLE.to_csv(sep=" ", index_label=False, quoting=2).encode(),
    "u.data": b" 1.5  2  a\n-2.5 10  b\n 3.0  4  a\n",
    "a.arff": b"@relation r\n@attribute x real\n@attribute c {a,b}\n@data\n1,a\n{0 2,1 'b'}\n",
    "a.parquet": binary(TABLE.to_parquet),
    "a.xlsx": binary(TABLE.to_excel),
    "ss.txt": b">1:A:sequence\n" + b"MKVL" * 10 + b"\n>1:A:secstr\n" + b" EH " * 10 + b"\n",
}


@pytest.mark.parametrize("name", SAMPLES)
def test_read_or_refused(name, tmp_path, random):
    outcomes = set()
    for trial in range(TRIALS):
        data = bytearray(SAMPLES[name])
        for _ in range(trial % 4):
            at = random.integers(len(data) + 1)
            data[at : at + random.integers(3)] = bytes(random.choice(MARKS, random.integers(3)).tolist())
        (tmp_path / name).write_bytes(data[: random.integers(len(data))] if trial % 10 == 9 else data)
        try:
            source = open_file([str(tmp_path / name)], {})
            assert source.read()[0].shape[0] == len(training_labels(source, name, {})[0])
            outcomes.add("read")
        except DataError as error:
            assert name in str(error)
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}
