"""Write docs/configuration.md from the settings' model: python docs/make_reference.py"""

import inspect
import json
from pathlib import Path

from kernsift.config import data, kinds, methods, run, studies
from kernsift.data.catalogue import CATALOGUE

SECTIONS = (
    run.Config,
    studies.Experiment,
    kinds.OnData,
    data.Files,
    kinds.Sweep,
    data.FunctionSettings,
    kinds.Timed,
    kinds.LargeScale,
    methods.LargeSettings,
    methods.LargeMethod,
    kinds.Scaling,
    kinds.Compared,
    kinds.Baselines,
    kinds.LearningCurve,
    methods.Baseline,
    kinds.MatrixSteps,
)
OPENING = """# Configuration

<!-- Made by docs/make_reference.py from src/kernsift/config/. -->

`kernsift run CONFIG` runs a YAML file with a list of experiments; `kernsift init` writes one to start from.
A mistake in it stops the run before any job. The same config and seed give the same tables, timings aside.
[Studies](studies.md) is a tutorial, and [Results and reruns](results.md) says what is written.

```yaml
experiments:
  - name: first
    kind: sweep
    data: breast_cancer
    max_objects: 20
```
"""


def default(field):
    if field.is_required():
        return "required"
    if field.default in (None, [], {}):
        return ""
    return f"`{json.dumps(field.default)}`".replace('"', "")


def section(model):
    heading, _, about = inspect.cleandoc(model.__doc__).partition("\n\n")
    lines = [f"## {heading.rstrip('.')}", ""]
    if about:
        lines += [about, ""]
    lines += ["| key | default | meaning |", "|---|---|---|"]
    inherited = {name for base in model.__bases__ for name in base.model_fields}
    for name, field in model.model_fields.items():
        if name not in inherited:
            lines.append(f"| `{name}` | {default(field)} | {field.description} |")
    return [*lines, ""]


def reference():
    lines = [OPENING]
    for model in SECTIONS:
        lines += section(model)
    lines += ["## The catalogue", "", "| name | contents | downloaded |", "|---|---|---|"]
    for name, entry in CATALOGUE.items():
        lines.append(f"| `{name}` | {entry.about} | {', '.join(f'`{file}`' for file in entry.downloads)} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("configuration.md").write_text(reference())
