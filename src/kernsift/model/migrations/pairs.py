"""Format 1 gave every support vector of a one-against-one SVM a weight for every pair of classes."""

from typing import Any

import numpy as np

from kernsift.model.pairwise import pair_layout


def pack_pairs(model: dict[str, Any]) -> None:
    """Keep only the weights against the other classes. This needs the head, so the model's step calls it."""
    head = model["head"].fields
    if head.get("scheme") != "ovo" or len(head["classes"]) <= 2:
        return
    for part in (each.fields for each in model["expansion"].fields["parts"]):
        if (part["numbers"] >= 0).all():  # support vectors, which were sorted by class; not weight vectors
            classes, coef = pair_layout(part["weights"][0], len(head["classes"]))
            part["weights"] = coef[None]
            part["class_sizes"] = np.bincount(classes, minlength=len(head["classes"]))
