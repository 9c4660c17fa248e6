"""Every feature through every interface, on tiny, usual and large inputs, beside its peers. Prints Markdown."""

import pickle
import tempfile
import warnings
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import yaml
from harness import command, main, timed
from peers import grid_search, onedal, relevance_vectors
from problems import SEED, noisy, noisy_file
from scipy import sparse
from sklearn.datasets import load_svmlight_file, make_classification, make_friedman1
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as gp
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeClassifierCV, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import kernsift
from kernsift.compute.threads import thread_count
from kernsift.experiments.limits import anonymous_mb, run_limited

LIMIT = 60  # seconds
TEST_ROWS = 3000
SCRIPT = "import pickle, sys, pandas; table = pandas.read_csv('table.csv'); labels = table.pop('label'); "
GRID_SCRIPT = SCRIPT + (
    "from sklearn import model_selection, pipeline, preprocessing, svm; "
    "steps = pipeline.make_pipeline(preprocessing.StandardScaler(), svm.SVC()); "
    "grid = {'svc__C': [0.1, 1, 10, 100, 1000], 'svc__gamma': [g / 18 for g in (0.1, 0.3, 1, 3, 10)]}; "
    "pickle.dump(model_selection.GridSearchCV(steps, grid).fit(table, labels), open('peer', 'wb'))"
)
PREDICT_SCRIPT = SCRIPT + "print(*pickle.load(open('peer', 'rb')).predict(table), sep='\\n')"


def measure(call, score=None, warm_up=None):
    """{seconds, added_mb, score} from a process of its own, or {} past the limit. Quick calls are repeated."""

    def work():
        if warm_up:
            warm_up()
        before = anonymous_mb(psutil.Process())
        yield None
        seconds, result = timed(call)
        if warm_up and seconds < 0.3:
            seconds, _ = timed(call, min(100, 2 + int(0.3 / seconds)))
        yield {"seconds": seconds, "before": before, "score": score and score(result)}

    outcome = run_limited(work, (), LIMIT)
    if not outcome.rows and not outcome.status.startswith(("over", "not installed")):
        raise RuntimeError(outcome.status)
    found = outcome.rows[0] if outcome.rows else {}
    return found | {"added_mb": max(0, outcome.peak_mb - found.get("before", 0)), "status": outcome.status}


def show(feature, size, ours, peers=None):
    def quality(found):
        return "" if found.get("score") is None else f" ({found['score']:.3f})"

    against = []
    for name, found in (peers or {}).items():
        if not found["status"].startswith("not installed"):
            ratio = found.get("seconds", LIMIT) / ours.get("seconds", LIMIT)
            figure = ("" if "seconds" in found else "over ") + (f"{ratio:.2g}" if ratio < 10 else f"{ratio:.0f}")
            against.append(f"{name} {f'**{figure}, a loss**' if ratio < 1 else figure}{quality(found)}")
    seconds = f"{ours['seconds']:.2g}" if "seconds" in ours else ours["status"]
    print(
        f"| {feature} | {size:,} | {seconds}{quality(ours)} | {ours['added_mb']:.0f} | {'; '.join(against)} |",
        flush=True,
    )


def fits(feature, data, sizes, ours, **peers):
    """The score beside each time is accuracy or R^2 on fresh rows."""
    for size in sizes:
        X, y = data(size + TEST_ROWS)

        def fitting(make):
            return measure(
                lambda: make().fit(X[:size], y[:size]),
                lambda model: np.mean(model.score(X[size:], y[size:])),
                lambda: make().fit(X[:60], y[:60]),
            )

        show(feature, size, fitting(ours), {name: fitting(make) for name, make in peers.items()})


def calls(feature, size, ours, **peers):
    found = {name: measure(call, warm_up=call) for name, call in peers.items()}
    show(feature, size, measure(ours, warm_up=ours), found)


def frame(rows):
    X, y = noisy(rows)
    return pd.DataFrame(X).add_prefix("x"), y


def classes(rows):
    return make_classification(rows, 18, n_informative=12, n_classes=10, class_sep=2, random_state=SEED)


def documents(rows, words=50, width=1_000_000):
    random = np.random.default_rng(SEED)
    columns = np.minimum(random.zipf(1.2, rows * words), width).astype(np.int32) - 1
    X = sparse.csr_matrix((np.ones(rows * words), (np.repeat(np.arange(rows), words), columns)), (rows, width)).sqrt()
    return X, X @ random.normal(size=width) > np.median(X @ random.normal(size=width))


def friedman(rows):
    return make_friedman1(rows, 8, noise=1, random_state=SEED)


def strings(rows):
    random = np.random.default_rng(SEED)
    words = ["".join(letters) for letters in random.choice(list("acgt"), (rows, 40))]
    return np.array(words, object), np.array(["acg" in word for word in words])


def nystroem(last):
    return make_pipeline(StandardScaler(), Nystroem(n_components=1000, random_state=0), last(np.logspace(-3, 2, 6)))


def svms():
    sizes, peers = (200, 2000, 20_000), {"SVC": SVC, "oneDAL": onedal}
    for name, data in (("float64", noisy), ("data frame", frame), ("10 classes", classes), ("sparse", documents)):
        fits(f"`ExactSVC.fit`, {name}", data, sizes, kernsift.ExactSVC, **peers)
    fits("`MeanRuleSVC.fit`", noisy, (5000, 50_000, 500_000), kernsift.MeanRuleSVC, oneDAL=onedal)


def relevance():
    sizes, gaussian = (40, 200, 2000), gp.ConstantKernel() * gp.RBF() + gp.WhiteKernel()
    peers = {"RVM": partial(relevance_vectors, False), "grid": partial(grid_search, 18)}
    fits("`RelevanceClassifier.fit`", noisy, sizes, kernsift.RelevanceClassifier, **peers)
    fits("the same, 10 classes", classes, (100, 1000), kernsift.RelevanceClassifier, **peers)
    fits("the same, strings", strings, (200,), kernsift.RelevanceClassifier)
    peers = {
        "RVM": partial(relevance_vectors, True),
        "GP": partial(GaussianProcessRegressor, gaussian, normalize_y=True),
    }
    fits("`RelevanceRegressor.fit`", friedman, sizes, kernsift.RelevanceRegressor, **peers)


def streaming():
    sizes, ours = (2000, 20_000, 200_000), kernsift.StreamingRelevanceClassifier
    fits("streaming classifier", noisy, sizes, ours, Nystroem=partial(nystroem, RidgeClassifierCV))
    fits("the same, 10 classes", classes, sizes, ours, Nystroem=partial(nystroem, RidgeClassifierCV))
    ours = kernsift.StreamingRelevanceRegressor
    fits("streaming regressor", friedman, sizes, ours, Nystroem=partial(nystroem, RidgeCV))


def models():
    for size in (200, 2000, 20_000):
        (X, y), (fresh, _) = noisy(size), noisy(5000, part=1)
        ours, peer = kernsift.ExactSVC().fit(X, y), SVC().fit(X, y)
        for name, batch in (("one row", fresh[:1]), ("5,000 rows", fresh)):
            calls(f"`predict`, {name}", size, partial(ours.predict, batch), SVC=partial(peer.predict, batch))
        ours.save("model")
        Path("peer").write_bytes(pickle.dumps(peer))
        calls(
            "`load_model`",
            size,
            partial(kernsift.load_model, "model"),
            pickle=lambda: pickle.loads(Path("peer").read_bytes()),
        )


def write_table(rows):
    X, y = frame(rows)
    X.assign(label=y).to_csv("table.csv", index=False, float_format="%.7g")


def readers():
    pd.options.mode.max_threads = thread_count()
    for size in (1000, 10_000, 100_000):
        path = noisy_file(size, 18)
        calls(
            "`open_libsvm`, read",
            size,
            lambda: kernsift.open_libsvm(path).read(),
            sklearn=partial(load_svmlight_file, path),
        )
        write_table(size)
        calls(
            "`open_table`, read",
            size,
            lambda: kernsift.open_table("table.csv").read(),
            pandas=partial(pd.read_csv, "table.csv"),
        )


def commands():
    def launch(*words, **environment):
        return measure(lambda: command(*words, **environment))

    fit, predict = ("-m", "kernsift", "fit", "table.csv", "model"), ("-m", "kernsift", "predict", "model", "table.csv")
    show("`kernsift --help`", 0, launch("-m", "kernsift", "--help"))
    write_table(100)
    for learner in ("exact", "relevance", "streaming"):
        cold = partial(launch, *fit, "--learner", learner, NUMBA_CACHE_DIR=f"{Path.cwd()}/compiled-{learner}")
        show(f"`kernsift fit --learner {learner}`, first ever", 100, cold())
        show("the same, again", 100, cold())
    for size in (100, 10_000, 1000):
        write_table(size)
        show("`kernsift fit`", size, launch(*fit), {"grid script": launch("-c", GRID_SCRIPT)})
    command(*predict)
    for size in (100, 10_000, 100_000):
        write_table(size)
        show("`kernsift predict`", size, launch(*predict), {"script": launch("-c", PREDICT_SCRIPT)})


def workflow():
    run = partial(command, "-m", "kernsift", "run", "config.yaml")
    experiment = {"name": "own", "kind": "sweep", "data": {"train": "table.csv"}, "splits": 1}
    Path("config.yaml").write_text(yaml.safe_dump({"experiments": [experiment]}))
    for size in (40, 200, 2000):
        write_table(size)
        show("workflow, a sweep", size, measure(run))
    show("workflow, nothing to do", size, measure(run))
    show("workflow, figures and report", size, measure(partial(run, "--", "--forcerun", "figures")))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| feature | rows | seconds (score) | MB added | times as fast as (its score) |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main(svms, relevance, streaming, models, readers, commands, workflow)
