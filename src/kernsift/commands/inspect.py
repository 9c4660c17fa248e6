"""kernsift inspect"""

import io
from base64 import b64encode
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from kernsift.commands.describing import choices, have_moved, listed, quality, size, training_rows_held
from kernsift.commands.opening import check_output, open_model, open_new_data
from kernsift.data.files import atomic
from kernsift.model import storage
from kernsift.model.explanations.inspection import Inspection
from kernsift.model.explanations.wording import aligned, plain
from kernsift.model.heads import OutlierScore, Probabilities
from kernsift.model.predictor import Model

PRINTED_COLUMNS = 10  # in the list of the most important
PRINTED_OBJECTS, PRINTED_VALUES = 10, 6
PAGE_OBJECTS, PAGE_VALUES = 100, 30
PAGE_EFFECTS = 40
MOST_NAMES = 200  # of the columns that are needed


def inspect(model: str, html: str | None, background: str | None, functions: list[str] | None) -> None:
    """Print what a model predicts, from what, how well, and by which columns and objects."""
    if html:
        check_output(html, model, background)
    loaded = open_model(model, functions) if functions else storage.load(model, Model)
    inspection = Inspection(loaded, open_new_data(background, {}, loaded) if background else None)
    facts = _facts(loaded, Path(model))
    lines = [f"{heading}: {text}" for heading, text in facts]
    if len(inspection.importance):
        lines += ["", f"columns that matter most (the mean change in the {inspection.response} when one is swapped):"]
        lines += aligned(inspection.importance[:PRINTED_COLUMNS])
    elif loaded.inputs.kind in ("table", "vectors"):
        lacking = "--background FILE, with typical rows" if loaded.examples is None else "your --function again"
        lines += ["", f"columns that matter most: to measure them, give {lacking}"]
    if len(inspection.objects):
        manner = ", each shown by its nearest training row" if have_moved(loaded) else ""
        lines += [
            "",
            f"heaviest objects{manner}:",
            *aligned(_object_table(inspection, PRINTED_OBJECTS, PRINTED_VALUES)),
        ]
    print(*lines, sep="\n")
    if html:
        _write_page(Path(html), Path(model).name, facts, inspection)


def _facts(model: Model, path: Path) -> list[tuple[str, str]]:
    return [
        ("predicts", _prediction(model)),
        ("needs", _needs(model)),
        *quality(model),
        ("size", f"{size(model)}; {path.stat().st_size / 1000:,.0f} KB"),
        ("origin", _origin(model)),
        ("holds", training_rows_held(model)),
    ]


def _prediction(model: Model) -> str:
    label = model.inputs.layout.get("label") or model.about.get("label")
    subject = f"{label!r}, " if label else ""
    if isinstance(model.head, OutlierScore):
        return "whether a row is ordinary (1) or an outlier (-1)"
    if model.classes_ is None:
        return f"{subject}a number"
    classes = listed(model.about.get("spellings", model.classes_.tolist()), 30)
    text = f"{subject}one of {len(model.classes_)} classes: {classes}"
    if not isinstance(model.head, Probabilities):
        return f"{text}; it has no probabilities"
    if model.head.thresholds is not None and len(model.classes_) == 2:
        return f"{text}; with probabilities, and the second class where its own is above {model.head.thresholds[1]:.3g}"
    return f"{text}; with probabilities"


def _needs(model: Model) -> str:
    inputs = model.inputs
    if inputs.kind == "vectors":
        return f"rows of {inputs.shape[0]:,} numbers"
    if inputs.kind == "stack":
        return f"comparisons with the {inputs.shape[0]:,} training objects, in {inputs.shape[1]} matrices"
    if inputs.kind == "objects":
        return "protein chains" if inputs.layout.get("format") == "chains" else "objects like those of training"
    by_kind: dict[str, list[Any]] = {}
    for name in inputs.names:
        column = inputs.schema.get(name)
        if column is None or not column.is_set_aside:
            by_kind.setdefault("other" if column is None else column.kind, []).append(name)
    return "; ".join(f"{kind} columns {listed(names, MOST_NAMES)}" for kind, names in by_kind.items())


def _origin(model: Model) -> str:
    about = model.about
    text = choices(model)
    if "n_rows" in about:
        text += f"; trained on {about['n_rows']:,} rows"
    if "file" in about:
        text += f" of {about['file']!r}"
    return f"{text} by kernsift {about['version']}" if "version" in about else text


def _object_table(inspection: Inspection, n_objects: int, n_values: int) -> pd.DataFrame:
    """The heaviest objects, with their values in the most important columns."""
    values = inspection.object_values
    by_importance = [name for name in inspection.importance["column"] if name in values.columns]
    shown = values[by_importance or values.columns].iloc[:n_objects, :n_values]
    objects = inspection.objects[["name", "label", "weight"]][:n_objects].dropna(axis=1, how="all")
    return pd.concat([objects, shown], axis=1)


def _write_page(path: Path, title: str, facts: list[tuple[str, str]], inspection: Inspection) -> None:
    import jinja2

    from kernsift.figures.explanations import plot_effects, plot_importance, plot_map  # imports Matplotlib

    def picture(draw: Callable[..., Any], *arguments: Any) -> str:
        image = io.BytesIO()
        draw(inspection, *arguments).savefig(image, format="png", dpi=110)
        return b64encode(image.getvalue()).decode()

    pictures = {}
    if len(inspection.importance):
        pictures["importance"] = picture(plot_importance)
        pictures["effects"] = picture(plot_effects, PAGE_EFFECTS)
    if len(inspection.map):
        pictures["map"] = picture(plot_map)
    objects = _object_table(inspection, PAGE_OBJECTS, PAGE_VALUES)
    template = jinja2.Template(Path(__file__).with_suffix(".html").read_text("utf-8"), autoescape=True)
    page = template.render(
        title=title,
        facts=facts,
        pictures=pictures,
        have_moved=have_moved(inspection.model),
        response=inspection.response,
        header=[plain(name) for name in objects.columns],
        objects=[[plain(value) for value in row] for row in objects.to_numpy(object)],
    )
    with atomic(path) as scratch:
        scratch.write_text(page, "utf-8")
