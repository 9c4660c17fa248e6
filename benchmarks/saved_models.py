"""Whether a saved model can be trusted, on the real tables of the catalogue.

`kernsift fit` trains on two thirds of each table. The other third checks its held-out score ("flattery" is how many
standard errors the fresh rows fall short of it), and that ONNX Runtime agrees with kernsift ("onnx" is the largest
difference of a probability, or of a prediction in standard deviations of the target). The exit status is 1 if any
difference is above 1e-4.
"""

import argparse
import contextlib
import io
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
from harness import row, timed

from kernsift import load_model
from kernsift.cli import main as kernsift
from kernsift.data.download import fetch
from kernsift.data.real_tables import REAL_TABLES
from kernsift.model.metrics import METRICS
from kernsift.model.scoring import score

TABLES = [name for name in REAL_TABLES if name != "covtype"]  # that one is large, and runs only if it is named
ALLOWED = 1e-4
EXPLAINED_ROWS = 5


def onnx_inputs(session, table):
    """What a program without kernsift would feed to the session."""
    feed = {}
    for wanted in session.get_inputs():
        column = table[wanted.name]
        if wanted.type == "tensor(string)":
            values = column.fillna("").astype(str).to_numpy(object)
        elif column.dtype.kind in "biuf":
            values = column.to_numpy(float)
        else:
            values = (pd.to_datetime(column) - pd.Timestamp(0)).dt.total_seconds().to_numpy()
        feed[wanted.name] = values[:, None]
    return feed


def check(name, most_rows, options, folder):
    table = pd.read_csv(fetch(f"tables/{name}.csv.gz")).sample(frac=1, random_state=0)
    test, train = table[: len(table) // 3], table[len(table) // 3 :][:most_rows]
    train.to_csv(folder / "train.csv", index=False)
    task = "regression" if REAL_TABLES[name].regression else "classification"
    with contextlib.redirect_stderr(io.StringIO()):
        kernsift(["fit", str(folder / "train.csv"), str(folder / "model.npz"), "--task", task, *options])
    kernsift(["export", str(folder / "model.npz"), str(folder / "model.onnx")])

    model = load_model(folder / "model.npz")
    X, truth = test.drop(columns="target"), test["target"].to_numpy()
    session = onnxruntime.InferenceSession(folder / "model.onnx", providers=["CPUExecutionProvider"])
    pieces = [session.run(None, onnx_inputs(session, X[start : start + 1000]))[-1] for start in range(0, len(X), 1000)]
    if task == "classification":
        ours, unit = model.predict_proba(X), 1.0
        fresh = score(truth.astype(model.classes_.dtype), model.predict(X), None, model.classes_, ours)
    else:
        ours, unit = model.predict(X), truth.std()
        fresh = score(truth, ours)
    difference = float(np.abs(np.concatenate(pieces) - ours).max() / unit)

    estimate = model.held_out_.estimates[0]
    shortfall = estimate.value - fresh[estimate.metric]
    flattery = (shortfall if METRICS[estimate.metric].greater_is_better else -shortfall) / estimate.error
    seconds, _ = timed(lambda: model.explain_predictions(X[:EXPLAINED_ROWS]))
    row(
        f"{name}, {len(model.relevant_objects_)} objects, {estimate.metric}",
        held_out=estimate.value,
        fresh=fresh[estimate.metric],
        flattery=round(flattery, 1),
        onnx=f"{difference:.0e}",
        explain_seconds_a_row=seconds / EXPLAINED_ROWS,
    )
    return flattery, difference


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to kernsift fit, as --name=value.")
    parser.add_argument("tables", nargs="*", metavar="TABLE", default=TABLES)
    parser.add_argument("--rows", type=int, help="the most training rows")
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        flattery, differences = np.array(
            [check(name, arguments.rows, options, Path(folder)) for name in arguments.tables]
        ).T
    row("all", mean_flattery=flattery.mean(), worst_flattery=flattery.max(), worst_onnx=differences.max())
    sys.exit(int(not differences.max() <= ALLOWED))


if __name__ == "__main__":
    main()
