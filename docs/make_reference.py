"""Write docs/configuration.md from the settings' model: python docs/make_reference.py"""

import json
from pathlib import Path

from kernsift import config
from kernsift.data.catalogue import CATALOGUE

MODELS = (
    *(config.Config, config.Experiment, config.OnData, config.Files, config.Sweep, config.FunctionSettings),
    *(config.Svm, config.LargeScale, config.LargeMethod, config.Scaling),
    *(config.Compared, config.Baselines, config.LearningCurve, config.Baseline, config.MatrixSteps),
)
OPENING = """# Configuration

<!-- Made by docs/make_reference.py from src/kernsift/config.py. -->

`kernsift run CONFIG` runs a YAML file with a list of experiments; `kernsift init` writes one to start from.
A mistake in it stops the run before any job. The same config and seed give the same tables, timings aside.
[Results and reruns](results.md) says what is written.

```yaml
experiments:
  - name: first
    kind: sweep
    data: breast_cancer
    max_objects: 20
```
"""


def reference():
    lines = [OPENING]
    for model in MODELS:
        heading, _, about = model.__doc__.rstrip(".").replace("kind: ", "kind\0").partition(": ")
        lines += [f"## {heading}".replace("\0", ": "), ""] + ([f"{about[0].upper()}{about[1:]}.", ""] if about else [])
        lines += ["| key | default | meaning |", "|---|---|---|"]
        for name, field in model.model_fields.items():
            if name not in model.__base__.model_fields:
                empty = field.default in (None, [], {})
                default = "required" if field.is_required() else "" if empty else f"`{json.dumps(field.default)}`"
                lines.append(f"| `{name}` | {default.replace(chr(34), '')} | {field.description} |")
        lines.append("")
    lines += ["## The catalogue", "", "| name | contents | downloaded |", "|---|---|---|"]
    lines += [f"| `{name}` | {e.about} | {', '.join(f'`{f}`' for f in e.downloads)} |" for name, e in CATALOGUE.items()]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("configuration.md").write_text(reference())
