"""Kill the workflow at each stage, run two on one cache, and fill the disk.

    python tests/fault_trial.py [kill] [share] [fill]

After each fault a rerun must finish, with the tables of an undisturbed run. The full disk is a small tmpfs in a
mount namespace of its own, so this needs Linux and `unshare`.
"""

import gzip
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import yaml
from sklearn.datasets import dump_svmlight_file, make_moons

RUN = [sys.executable, "-m", "kernsift", "run", "config.yaml"]
RULES = ("features", "sweep", "large_scale", "recommend", "tables", "figures", "save")
STAGES = (*(f"{rule}/*.log" for rule in RULES), "report.log")
TABLES = ("small/scores.tsv", "small/objects.tsv", "large/scores.tsv")


def project(folder, data):
    folder.mkdir(exist_ok=True)
    experiments = [
        {"name": "small", "kind": "sweep", "data": {"train": str(data)}, "train_size": 60, "splits": 1},
        {"name": "large", "kind": "large_scale", "data": {"train": str(data)}, "methods": ["mean_rule"]},
    ]
    (folder / "config.yaml").write_text(yaml.safe_dump({"scheduler": "threads", "experiments": experiments}))
    return folder


def start(folder, cache):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "start_new_session": True}
    return subprocess.Popen(RUN, cwd=folder, env=os.environ | {"KERNSIFT_CACHE": str(cache)}, **options)


def results(process, folder):
    output = process.communicate()[0]
    assert process.returncode == 0, output
    assert (folder / "results/report.html").read_text().rstrip().endswith("</html>")
    tables = (pd.read_csv(folder / "results" / name, sep="\t") for name in TABLES)
    return [table.filter(regex="^(?!.*(seconds|_mb))").to_csv() for table in tables]


def kill(root, data, wanted):
    killed = project(root / "killed", data)
    for stage in STAGES:
        process = start(killed, killed / "cache")
        while not any((killed / "results/logs").glob(stage)) and process.poll() is None:
            time.sleep(0.005)
        assert process.poll() is None, f"the run ended before {stage}: {process.communicate()[0]}"
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
    assert results(start(killed, killed / "cache"), killed) == wanted
    print(f"killed at {len(STAGES)} stages: the rerun agrees")


def share(root, data, wanted):
    pair = [project(root / name, data) for name in ("first", "second")]
    for process, folder in [(start(folder, root / "shared-cache"), folder) for folder in pair]:
        assert results(process, folder) == wanted
    print("two runs on one cache: both agree")


def fill(root, data, wanted):
    (disk := root / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=20m", "tmpfs", disk], check=True)
    try:
        for spare in (60_000, 700_000, 850_000, 1_100_000):
            full = project(disk / "project", data)
            (ballast := disk / "ballast").write_bytes(bytes(shutil.disk_usage(disk).free - spare))
            output = (process := start(full, full / "cache")).communicate()[0]
            assert process.returncode and "No space left" in output, output
            ballast.unlink()
            found = results(start(full, full / "cache"), full)
            assert found == wanted, found
            shutil.rmtree(full)
            print(f"a disk that fills after {spare:,} bytes: a clear failure, and the rerun agrees")
    finally:
        subprocess.run(["umount", disk], check=True)


def main(root, names):
    data = root / "moons.svm.gz"
    with gzip.open(data, "wb") as file:
        dump_svmlight_file(*make_moons(12_000, noise=0.3, random_state=0), file)
    clean = project(root / "clean", data)
    wanted = results(start(clean, clean / "cache"), clean)
    trials = {"kill": kill, "share": share, "fill": fill}
    for name in names or trials:
        trials[name](root, data, wanted)


if __name__ == "__main__":
    if sys.argv[1:2] != ["inside"]:
        namespace = ["unshare", "--map-root-user", "--mount"]
        os.execvp("unshare", [*namespace, sys.executable, __file__, "inside", *sys.argv[1:]])
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[2:])
