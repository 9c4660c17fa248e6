from pathlib import Path

import pytest
import yaml

from kernsift.config import ConfigError, validate
from kernsift.config.kinds import METRIC_NAMES, METRIC_SYNONYMS
from kernsift.model import metrics

ROOT = Path(__file__).parents[1]
SWEEP = {"name": "a", "kind": "sweep", "data": "digits"}


@pytest.mark.parametrize(
    "path", [ROOT / "config.yaml", *sorted((ROOT / "workflow/configs").iterdir())], ids=lambda path: path.name
)
def test_the_bundled_configs_are_valid(path):
    assert validate(yaml.safe_load(path.read_text())).experiments


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"split": 2}, "experiments[0]: unknown key 'split'; did you mean 'splits'?"),
        ({"splits": "four"}, "experiments[0].splits: input should be a valid integer"),
        ({"splits": True}, "experiments[0].splits: expected a number"),
        ({"kind": "swep"}, "experiments[0].kind: 'swep' is unknown; did you mean 'sweep'?"),
        ({"data": "digit"}, "experiments[0].data: 'digit' is unknown; did you mean 'digits'?"),
        ({"data": {"train": str(ROOT / "config.yml")}}, "did you mean '" + str(ROOT / "config.yaml")),
        ({"data": {"trian": "x"}}, "experiments[0].data: unknown key 'trian'; did you mean 'train'?"),
        ({"rule": "onese"}, "did you mean 'one_se'?"),
        ({"selectivity": 3}, "experiments[0].selectivity: input should be less than or equal to 1"),
        ({"functions": [{"form": "rbf", "gama": 1}]}, "experiments[0].functions[0]: unknown key 'gama'"),
        ({"name": "../up"}, "cannot name a folder"),
        ({"name": "Published"}, "cannot name a folder"),
        ({"kind": "large_scale", "methods": [{"method": "exact", "sweeps": 2}]}, "exact takes no 'sweeps'"),
        ({"kind": "baselines", "methods": ["logistc"]}, "did you mean 'logistic'?"),
        ({"metric": "acuracy"}, "did you mean 'accuracy'?"),
        ({"vary": {"max_object": [1]}}, "vary: 'max_object' cannot be varied; did you mean 'max_objects'?"),
        ({"vary": {"C": [1, -1]}}, "experiments[0].C: input should be greater than 0"),
        ({"vary": {"data": ["digits", "diabete"]}}, "did you mean 'diabetes'?"),
        ({"vary": {"C": []}}, "vary: 'C' has no values"),
        ({"vary": {"C": [1, 1.0]}}, "vary: a value is listed twice"),
        ({"vary": {"data.label": ["a"]}}, "needs data to be a mapping"),
        ({"kind": "baselines", "methods": ["lda"], "max_objects": 5}, "none of the methods takes 'max_objects'"),
        ({"kind": "baselines", "methods": [{"method": "svm", "grid": {"gama": [1]}}]}, "did you mean 'gamma'?"),
        ({"kind": "baselines", "methods": ["sklearn.svm:SVD"]}, "sklearn.svm:SVD cannot be imported"),
        ({"kind": "baselines", "methods": ["nowhere:Model"]}, "nowhere:Model cannot be imported"),
        ({"kind": "baselines", "methods": ["pathlib:Path"]}, "is not a scikit-learn estimator"),
        (
            {"kind": "large_scale", "methods": [{"method": "boosting", "settings": {"max_itr": 5}}]},
            "boosting takes no 'max_itr'; did you mean 'max_iter'?",
        ),
        (
            {"kind": "large_scale", "methods": [{"method": "sklearn.svm:LinearSVC", "settings": {"c": 5}}]},
            "sklearn.svm:LinearSVC takes no 'c'",
        ),
    ],
)
def test_a_mistake_is_one_line_that_names_the_key(change, message):
    with pytest.raises(ConfigError) as caught:
        validate({"experiments": [SWEEP | change]})
    assert message in str(caught.value) and "\n" not in str(caught.value)


def test_numbers_that_yaml_leaves_as_strings():
    sweep = validate(
        {"experiments": [SWEEP | yaml.safe_load("{C: 1e-3, selectivity: 1e-2, positive: 8}")]}
    ).experiments[0]
    assert (sweep.C, sweep.selectivity, sweep.positive) == (0.001, 0.01, "8")


def test_names_must_differ():
    with pytest.raises(ConfigError, match="two experiments"):
        validate({"experiments": [SWEEP, SWEEP | {"name": "A"}]})


def test_every_combination_is_a_cell():
    given = SWEEP | {"C": [1, "1e-2"], "vary": {"data": ["digits", {"train": str(ROOT / "README.md")}]}}
    cells = validate({"experiments": [given]}).experiments[0].cells()
    assert [(cell.values["data"], cell.experiment.C) for cell in cells] == [
        (data, C) for data in ("digits", str(ROOT / "README.md")) for C in (1, 0.01)
    ]


def test_the_metrics_are_those_of_the_scorer():
    assert set(METRIC_NAMES) == {"auto", *metrics.METRICS}
    assert METRIC_SYNONYMS == metrics.SYNONYMS
