"""The manual's examples run, and its links and its reference are current."""

import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.spatial.distance import cdist

from kernsift.baselines import METHODS
from kernsift.config import validate

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.fixture
def files(command, rings, random):
    """The files that the examples name."""
    X, y = rings(60, width=2)
    table = pd.DataFrame(X, columns=["a", "b"]).assign(diagnosis=y)
    for name in ("patients", "new_patients", "points"):
        table.to_csv(f"{name}.csv", index=False)
    for prefix in ("", "new_"):
        np.save(f"{prefix}similarity.npy", X @ X.T)
        np.savetxt(f"{prefix}distance.csv", cdist(X, X), delimiter=",")
    np.savetxt("labels.txt", y, "%d")
    for name, letters in (("chains", "VDKI"), ("states", "HEC")):
        Path(f"{name}.fasta").write_text(
            "".join(f">{k}\n{''.join(random.choice(list(letters), 45))}\n" for k in range(3))
        )
    genes = [f">{k}\n{''.join(random.choice(list('AC' if label else 'GT'), 30))}\n" for k, label in enumerate(y)]
    Path("genes.fasta").write_text("".join(genes))
    np.savetxt("families.txt", y, "%d")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_and_links(page, files, command):
    scope = {}
    for code in blocks(page, "python"):
        exec(code, scope)
        if named := re.match(r"# (\w+\.py)", code):
            Path(named[1]).write_text(code)
    for text in blocks(page, "yaml"):
        assert validate(yaml.safe_load(text)).experiments
    for line in "".join(blocks(page, "sh")).splitlines():
        if line.startswith(tuple(f"kernsift {name} " for name in ("fit", "predict", "inspect", "explain", "export"))):
            assert command(*shlex.split(line, comments=True)[1:])[0] is None, line
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


def test_the_reference_is_current():
    made = runpy.run_path(ROOT / "docs/make_reference.py")["reference"]()
    assert (ROOT / "docs/configuration.md").read_text() == made, "run python docs/make_reference.py"


def test_every_baseline_is_listed():
    text = (ROOT / "docs/methods.md").read_text()
    assert [
        name for name in METHODS if f"`{name}`" not in text and f"`{name.removesuffix('_regression')}`*" not in text
    ] == []
