from pathlib import Path

import pytest
import yaml

from kernsift.config import Config, ConfigError, validate

ROOT = Path(__file__).parents[1]
SWEEP = {"name": "a", "kind": "sweep", "data": "digits"}


@pytest.mark.parametrize(
    "path", [ROOT / "config.yaml", *sorted((ROOT / "workflow/configs").iterdir())], ids=lambda path: path.name
)
def test_the_bundled_configs_are_valid(path):
    assert validate(Config, yaml.safe_load(path.read_text())).experiments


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
    ],
)
def test_a_mistake_is_one_line_that_names_the_key(change, message):
    with pytest.raises(ConfigError) as caught:
        validate(Config, {"experiments": [SWEEP | change]})
    assert message in str(caught.value) and "\n" not in str(caught.value)


def test_numbers_that_yaml_leaves_as_strings():
    sweep = validate(
        Config, {"experiments": [SWEEP | yaml.safe_load("{C: 1e-3, selectivity: 1e-2, positive: 8}")]}
    ).experiments[0]
    assert (sweep.C, sweep.selectivity, sweep.positive) == (0.001, 0.01, "8")


def test_names_must_differ():
    with pytest.raises(ConfigError, match="two experiments"):
        validate(Config, {"experiments": [SWEEP, SWEEP | {"name": "A"}]})
