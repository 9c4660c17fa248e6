"""The programs and configs in the manuals of released versions still run."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.spatial.distance import cdist

from kernsift.config import validate

MANUAL = Path(__file__).parent / "manual_0.1"


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", (MANUAL / "examples.md").read_text(), re.DOTALL)


def test_programs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scope = {}
    for code in blocks("python"):
        exec(code, scope)


@pytest.mark.parametrize("lines", blocks("sh"), ids=lambda lines: re.search(r"fit (\S+)", lines)[1])
def test_commands(lines, command, rings, random):
    X, y = rings(60, width=2)
    for name in ("patients", "new_patients", "points"):
        pd.DataFrame(X, columns=["a", "b"]).assign(diagnosis=y).to_csv(f"{name}.csv", index=False)
    for prefix in ("", "new_"):
        np.save(f"{prefix}similarity.npy", X @ X.T)
        np.savetxt(f"{prefix}distance.csv", cdist(X, X), delimiter=",")
    np.savetxt("labels.txt", y, "%d")
    for name, letters in (("chains", "VDKI"), ("states", "EC")):
        records = [f">{number}\n{''.join(random.choice(list(letters), 45))}\n" for number in range(3)]
        Path(f"{name}.fasta").write_text("".join(records))
    Path("my_measures.py").write_text(next(code for code in blocks("python") if code.startswith("# my_measures")))

    for line in lines.splitlines():
        if line.startswith("kernsift"):
            assert command(*shlex.split(line)[1:])[0] is None, line


def test_configs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("patients.csv").touch()
    for text in blocks("yaml") + [path.read_text() for path in MANUAL.glob("*.yaml")]:
        assert validate(yaml.safe_load(text)).experiments
