"""Secondary structure and whole sequences, from the command line."""

from pathlib import Path

import numpy as np
import pytest

from kernsift import RelevanceClassifier, open_chains
from kernsift.model.structure import segment_overlap

STATE_OF_RESIDUE = str.maketrans("VIDKA", "EECHH")


@pytest.fixture
def chains(random, command):
    """Chains whose states follow from their residues, in a.fasta and s.fasta."""
    chains = ["".join(np.repeat(random.choice(list("VIDKA"), 10), 6)) for _ in range(6)]
    Path("a.fasta").write_text("".join(f">c{k}\n{chain}\n" for k, chain in enumerate(chains)))
    Path("s.fasta").write_text("".join(f">c{k}\n{c.translate(STATE_OF_RESIDUE)}\n" for k, c in enumerate(chains)))
    return chains


@pytest.mark.parametrize(
    ("predicted", "wanted"),
    [("CHCHCHCHCHCC", 12.5), ("CCCHHHHHCCCC", 63.2), ("CHHHCHHHCHHC", 40.6), ("CHHCCHHHHHCC", 52.3), ("E" * 12, 0)],
)
def test_sov_equals_the_worked_examples_of_its_authors(predicted, wanted):
    observed, predicted = np.array(list("CHHHHHHHHHHC")), np.array(list(predicted))
    assert 100 * segment_overlap(observed, predicted, np.zeros(12)) == pytest.approx(wanted, abs=0.05)
    twice = segment_overlap(np.tile(observed, 2), np.tile(predicted, 2), np.repeat([0, 1], 12))
    assert 100 * twice == pytest.approx(wanted, abs=0.05)


def test_three_states_as_fasta_and_ss2(chains, command):
    assert command("fit", "a.fasta", "model", "--labels", "s.fasta", "--states", 3, "--max-objects", 40)[0] is None
    _, fasta, said = command("predict", "model", "a.fasta", "--labels", "s.fasta", "--output-format", "fasta")
    names, states = fasta.split()[::2], "".join(fasta.split()[1::2])
    q3 = np.mean(np.array(list(states)) == list("".join(chains).translate(STATE_OF_RESIDUE)))
    assert names == [f">c{k}" for k in range(6)] and q3 > 0.8 and f"Q3 {q3:.2%}, SOV " in said

    lines = command("predict", "model", "a.fasta", "--output-format", "ss2")[1].splitlines()
    assert lines[0].startswith("# PSIPRED VFORMAT") and lines[1] == "" and lines[2].startswith(f"   1 {chains[0][0]} ")
    rows = np.array([line.split() for line in lines if line[:1] == " "])
    assert "".join(rows[:, 1]) == "".join(chains) and "".join(rows[:, 2]) == states
    chances = rows[:, 3:].astype(float)
    np.testing.assert_allclose(chances.sum(axis=1), 1, atol=0.002)
    assert (chances[np.arange(len(rows)), ["CHE".index(state) for state in states]] == chances.max(axis=1)).all()


def test_a_three_state_model_from_python_is_scored_in_its_own_letters(chains, command):
    windows = open_chains("a.fasta", ends=True).read()[0]
    letters = np.array(list("".join(chains).translate(STATE_OF_RESIDUE)))
    estimator = RelevanceClassifier(selectivity=0.05).fit(windows, letters)
    estimator.save("model")
    accuracy = estimator.score(windows, letters)
    assert accuracy > 0.8 and estimator.score(open_chains("a.fasta", "s.fasta", ends=True)) == accuracy
    assert f"Q3 {accuracy:.2%}" in command("predict", "model", "a.fasta", "--labels", "s.fasta")[2]


def test_two_states_give_fasta_but_no_ss2(chains, command):
    RelevanceClassifier(selectivity=0.05).fit(open_chains("a.fasta", "s.fasta")).save("model")
    assert set(command("predict", "model", "a.fasta", "--output-format", "fasta")[1].split()[1]) == {"E", "-"}
    assert "--states 3" in command("predict", "model", "a.fasta", "--output-format", "ss2")[0]


def test_whole_sequences_are_classified(random, command):
    labels = np.resize(["promoter", "other"], 120)
    flanks = ["".join(random.choice(list("ACGT"), 30)) for _ in labels]
    motifs = np.where(labels == "promoter", "TATAATGCGC", "")
    records = [
        f">s{k}\n{flank[:15]}{motif}{flank[15:]}\n" for k, (flank, motif) in enumerate(zip(flanks, motifs, strict=True))
    ]
    Path("train.fasta").write_text("".join(records[:80]))
    Path("new.fasta").write_text("".join(records[80:]))
    Path("labels.tsv").write_text("".join(f"s{k}\t{label}\n" for k, label in enumerate(labels)))
    assert command("fit", "train.fasta", "model", "--labels", "labels.tsv")[0] is None
    rows = np.array([line.split() for line in command("predict", "model", "new.fasta", "--names")[1].splitlines()])
    assert rows[0, 0] == "s80" and np.mean(rows[:, 1] == labels[80:]) > 0.9
