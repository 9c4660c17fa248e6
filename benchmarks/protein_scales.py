"""Derive the residue scales in kernsift/compare/proteins.py, from chains unrelated to RS126 and CB513."""

import numpy as np

from kernsift.compare.proteins import AMINO_ACIDS
from kernsift.data.download import fetch
from kernsift.data.formats.chains import read_chains
from kernsift.data.proteins import REACH, WindowSource, without_relatives

OFFSETS, RANK, HELIX_WEIGHT, FLATTENING = 8, 5, 0.6, 0.75


def main():
    tested = read_chains(fetch("protein/rs_126.data")) + read_chains(fetch("protein/cb_513.data"))
    chains = without_relatives(read_chains(fetch("protein/chains_10k.data")), tested)
    letters = WindowSource(chains).read()[0].view(np.uint8).reshape(-1, 2 * REACH + 1)
    states = np.array(list("".join(chain.states[REACH:-REACH] for chain in chains)))
    profiles = []
    for state, weight in (("E", 1.0), ("H", HELIX_WEIGHT)):
        for column in letters[:, REACH - OFFSETS : REACH + OFFSETS + 1].T:
            counts = [
                np.bincount(column[rows])[list(AMINO_ACIDS.encode())] for rows in (states == state, states != state)
            ]
            odds = np.log(counts[0] / counts[1])
            profiles.append(weight * (odds - odds.mean()))
    directions, strengths, _ = np.linalg.svd(np.array(profiles).T, full_matrices=False)
    for scale in (directions[:, :RANK] * strengths[:RANK] ** FLATTENING).T:
        print(" ".join(f"{100 * value:4.0f}" for value in scale))


if __name__ == "__main__":
    main()
