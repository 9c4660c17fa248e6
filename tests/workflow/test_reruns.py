"""The workflow on a copy of the package, whose sources these tests edit."""

import copy
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
import yaml

from kernsift.experiments.jobs import sources

ROOT = Path(__file__).parents[2]
DATA = "my {odd} $data's.csv"
LABELS = ["<script>x</script>", "=1+$a^$"]

AFTER_TRAINING = ("tables", "figures", "save_first", "report")


class Project:
    def __init__(self, folder):
        self.folder = folder
        for name in ("src", "workflow", "envs"):
            shutil.copytree(ROOT / name, folder / name)
        shutil.copy(ROOT / "config.yaml", folder)
        shutil.copy(ROOT / "Snakefile", folder)
        self.environment = os.environ | {"PYTHONPATH": str(folder / "src")}
        rows = [(f"@id{k}", k % 7, k % 2 + k % 5 / 10, LABELS[k % 2]) for k in range(60)]
        pd.DataFrame(rows, columns=["id", "a", "b", "label"]).to_csv(folder / DATA, index=False)
        self.sweep = {"name": "first", "kind": "sweep", "data": {"train": DATA}, "splits": 1, "selectivity": 0.1}

    def start(self, *options, **changes):
        (self.folder / "c.yaml").write_text(yaml.safe_dump({"experiments": [self.sweep | changes]}))
        command = [
            sys.executable,
            "-m",
            "snakemake",
            "-s",
            ROOT / "Snakefile",
            "--configfile",
            "c.yaml",
            "--cores",
            "2",
            *options,
        ]
        return subprocess.Popen(
            command,
            cwd=self.folder,
            env=self.environment,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    def run(self, *options, **changes):
        process = self.start(*options, **changes)
        return process.communicate()[0], process.returncode

    def pending(self, **changes):
        return dict(re.findall(r"^(?!total|all)(\w+) +(\d+)$", self.run("--dry-run", **changes)[0], re.MULTILINE))


def copy_of(project, folder):
    """The data and the results in another folder."""
    shutil.copytree(project.folder / "results", folder / "results")
    shutil.copy(project.folder / DATA, folder)
    moved = copy.copy(project)
    moved.folder = folder
    return moved


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Its first run is killed while it trains, and the second finishes."""
    project = Project(tmp_path_factory.mktemp("project"))
    process = project.start()
    while not any(project.folder.glob("results/logs/sweep/*.log")) and process.poll() is None:
        time.sleep(0.05)
    assert process.poll() is None, process.communicate()[0]
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    assert not list((project.folder / "results/first").glob("*"))
    output, code = project.run()
    assert code == 0 and "Open results/report.html" in output, output
    assert "rule features:" not in output
    return project


def test_a_second_run_does_nothing(project):
    assert "Nothing to be done" in project.run()[0]


def test_a_setting_reruns_only_what_depends_on_it(project):
    assert project.pending(splits=2) == {"sweep": "1", "recommend": "1"} | dict.fromkeys(AFTER_TRAINING, "1")


@pytest.mark.parametrize(
    ("file", "rules"),
    [
        ("estimators/relevance.py", {"sweep", "recommend", *AFTER_TRAINING}),
        ("experiments/answers.py", set(AFTER_TRAINING)),
        ("figures/sweep.py", set(AFTER_TRAINING[1:])),
    ],
)
def test_an_edit_reruns_only_what_uses_the_file(project, file, rules):
    path = project.folder / "src/kernsift" / file
    source = path.read_text()
    path.write_text(source + "# edited\n")
    try:
        assert set(project.pending()) == rules
    finally:
        path.write_text(source)


@pytest.mark.parametrize("stage", ["features", "sweep", "tables"])
def test_a_stages_hash_covers_every_module_that_it_imports(stage, python):
    listing = "[m.__file__ for name, m in sys.modules.items() if name.startswith('kernsift.')]"
    loaded = python(f"import sys, kernsift.experiments.{stage}; print(*{listing}, sep='\\n')").stdout.splitlines()
    assert len(loaded) > 5 and set(map(Path, loaded)) <= set(sources(stage))


def test_a_copied_folder_stays_right_without_snakemakes_own_records(project, tmp_path):
    moved = copy_of(project, tmp_path / "copy")
    assert moved.pending() == {}
    assert set(moved.pending(selectivity=0.2)) == {"sweep", "recommend", *AFTER_TRAINING}

    data = moved.folder / DATA
    status = data.stat()
    os.utime(data)
    assert moved.pending() == {}
    data.write_text(data.read_text().replace("@id1,", "@id-,"))
    os.utime(data, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert data.stat().st_size == status.st_size and {"features", "sweep"} < set(moved.pending())


def test_it_works_as_a_module_with_a_rule_of_ones_own(project, tmp_path):
    moved = copy_of(project, tmp_path / "copy")
    manual = (ROOT / "docs/results.md").read_text()
    (moved.folder / "Snakefile").write_text(re.search(r"```snakemake\n(.*?)```", manual, re.DOTALL)[1])
    (moved.folder / "kernsift.yaml").write_text(yaml.safe_dump({"experiments": [moved.sweep]}))
    (moved.folder / "results/first/summary.tsv").unlink()
    command = [sys.executable, "-m", "snakemake", "--cores", "1"]
    run = subprocess.run(command, cwd=moved.folder, env=moved.environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert pd.read_csv(moved.folder / "first.csv")["method"][0] == "relevance machine"


def test_a_mistake_stops_the_run_before_any_job(project):
    output, code = project.run(foldz=3)
    assert code != 0 and "kernsift: config: experiments[0]: unknown key 'foldz'; did you mean 'folds'?" in output
    assert "Traceback" not in output and "Job stats" not in output


def test_users_text_stays_text(project):
    page = (project.folder / "results/report.html").read_text()
    assert "<script>" not in page and "&lt;script&gt;" in page and not re.search(r'(src|href)="(?!data:|#)', page)
    assert pd.read_csv(project.folder / "results/first/objects.tsv", sep="\t")["object"].str.startswith("'@id").all()


def test_snakemakes_own_report(project):
    output, code = project.run("--report", "made.html")
    assert code == 0, output
    assert "along the path" in (project.folder / "made.html").read_text()


def test_bad_data_leaves_the_results_as_they_were(project):
    before = {path: path.read_bytes() for path in (project.folder / "results/first").iterdir()}
    (project.folder / "bad.csv").write_text("a,label\n1,x\n2,y\nthree,x\n")
    output, code = project.run(data={"train": "bad.csv"})
    assert code != 0 and "kernsift: bad.csv, line 4: 'three'" in output
    assert {path: path.read_bytes() for path in before} == before
