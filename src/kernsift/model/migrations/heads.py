"""Format 1 had one record for numbers and for votes, and no probabilities."""

from typing import Any

from kernsift.model.migrations import Stored, upgrades
from kernsift.model.migrations.pairs import pack_pairs


@upgrades("Voting")
def voting_to_head(fields: dict[str, Any]) -> Stored:
    if fields["classes"] is None:
        return Stored("number", {})
    return Stored("vote", fields)


@upgrades("Model")
def model_with_head(fields: dict[str, Any]) -> Stored:
    fields["head"] = fields.pop("voting")
    pack_pairs(fields)
    return Stored("model", fields)
