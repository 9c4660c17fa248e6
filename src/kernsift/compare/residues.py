"""Protein windows as columns, for the learned embedding."""

from dataclasses import dataclass

from kernsift.compare.encoding import Encoded
from kernsift.compare.proteins import AMINO_ACIDS, PERIODS, Window, residue_codes
from kernsift.compute.records import record
from kernsift.data.proteins import WINDOW
from kernsift.data.sources import Objects

# How strongly the residues near the centre repeat with the periods of a strand and of a helix. A sum over positions
# cannot express an amplitude, so these are columns of their own. Further widths gained nothing on held-out chains.
AMPLITUDES = Window("scales", amplitudes=PERIODS, sigma=3, centre=0.0, scale=1.0)


@record("residues")
@dataclass(frozen=True)
class Residues:
    """Each position of a window is a categorical column, and the amplitudes of two periods are numeric ones."""

    @property
    def category_counts(self) -> list[int]:
        """The twenty amino acids, and an unknown residue or the end of a chain."""
        return [len(AMINO_ACIDS) + 1] * WINDOW

    def transform(self, objects: Objects) -> Encoded:
        """Encode windows of 35 letters."""
        return Encoded(AMPLITUDES.transform(objects), residue_codes(objects), [])
