"""The workflow on a copy of the package, whose sources these tests edit."""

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

ROOT = Path(__file__).parents[2]
DATA = "my {odd} $data's.csv"
LABELS = ["<script>x</script>", "=1+$a^$"]


class Project:
    def __init__(self, folder):
        self.folder = folder
        for name in ("src", "workflow"):
            shutil.copytree(ROOT / name, folder / name)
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


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Its first run is killed while it trains, and the second finishes."""
    project = Project(tmp_path_factory.mktemp("project"))
    process, log = project.start(), project.folder / "results/logs/train/first/split-0.log"
    while not log.exists() and process.poll() is None:
        time.sleep(0.05)
    assert process.poll() is None, process.communicate()[0]
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    assert not list((project.folder / "results/first").glob("*"))
    output, code = project.run()
    assert code == 0 and "Open results/report.html" in output, output
    assert "Rule: prepare" not in output
    return project


def test_a_second_run_does_nothing(project):
    assert "Nothing to be done" in project.run()[0]


def test_a_setting_reruns_only_what_depends_on_it(project):
    assert project.pending(splits=2) == {"train": "1", "sweep_tables": "1", "sweep_figures": "1", "page": "1"}


@pytest.mark.parametrize(
    ("file", "rules"), [("solvers/newton.py", {"train", "sweep_tables"}), ("figures/sweep.py", set())]
)
def test_an_edit_reruns_only_what_uses_the_file(project, file, rules):
    path = project.folder / "src/kernsift" / file
    source = path.read_text()
    path.write_text(source + "# edited\n")
    try:
        assert set(project.pending()) == rules | {"sweep_figures", "page"}
    finally:
        path.write_text(source)


def test_reruns_do_not_need_snakemakes_own_records(project, tmp_path):
    records, work = project.folder / ".snakemake", project.folder / "results/.work"
    records.rename(tmp_path / "records")
    try:
        assert project.pending() == {}
        assert project.pending(selectivity=0.2) == {
            "train": "1",
            "sweep_tables": "1",
            "sweep_figures": "1",
            "page": "1",
        }
        work.rename(tmp_path / "work")
        status = (project.folder / DATA).stat()
        os.utime(project.folder / DATA)
        pending = project.pending()
        os.utime(project.folder / DATA, ns=(status.st_atime_ns, status.st_mtime_ns))
        (tmp_path / "work").rename(work)
        assert {"prepare", "train"} < set(pending)
    finally:
        shutil.rmtree(records, ignore_errors=True)
        (tmp_path / "records").rename(records)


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
