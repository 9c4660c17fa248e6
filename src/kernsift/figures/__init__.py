"""Tables in, figures out."""

from kernsift.figures import baselines, large_scale, sweep

FIGURES = {
    "sweep": sweep.path,
    "explanation": sweep.explanation,
    "fit": sweep.fit,
    "accuracy_by_time": large_scale.accuracy_by_time,
    "accuracy_by_size": large_scale.accuracy_by_size,
    "scaling": large_scale.scaling,
    "matrix_steps": large_scale.matrix_steps,
    "ranking": baselines.ranking,
    "cost": baselines.cost,
    "geometry": baselines.geometry,
    "curves": baselines.curves,
}
