"""The tutorial on studies says what happens."""

import re
import shlex
from collections import Counter
from pathlib import Path

import pandas as pd
import yaml
from sklearn.datasets import load_breast_cancer

PAGE = (Path(__file__).parents[2] / "docs/studies.md").read_text()


def test_from_a_config_to_an_answer(tmp_path, run_in_process, command):
    config = yaml.safe_load(re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1])
    (study,) = config["experiments"]
    study |= {"train_size": 60, "splits": 1}  # the same jobs, but smaller
    run_in_process(tmp_path, config)

    summary = pd.read_csv(tmp_path / "results/budgets/summary.tsv", sep="\t")
    columns = re.findall(r"`(\w+)`", re.search(r"Its first columns are(.*?)\.\n", PAGE, re.DOTALL)[1])
    assert f"{len(summary)} rows, one for each cell" in PAGE and (summary["status"] == "done").all()
    assert summary.columns[: len(columns)].tolist() == columns
    ours = summary[summary["method"] != "boosting"]
    assert (ours["objects"] <= ours["max_objects"]).all()

    overview = pd.read_csv(tmp_path / "results/overview.tsv", sep="\t")
    assert overview["data"].tolist() == study["vary"]["data"] and (overview["baseline"] == "boosting").all()
    prediction = overview["command"][0].replace("DATA", "new_rows.csv")
    assert prediction in PAGE
    load_breast_cancer(as_frame=True).data.to_csv(tmp_path / "new_rows.csv", index=False)
    assert set(command(*shlex.split(prediction)[1:])[1].split()) == {"benign", "malignant"}

    study["vary"]["max_objects"].append(40)
    stages = Counter(job.stage for job in run_in_process(tmp_path, config))
    assert f"The rule `baselines` has {stages.pop('baselines')} jobs to run" in PAGE
    assert set(stages) == {"recommend", "tables", "figures", "save", "report"}
