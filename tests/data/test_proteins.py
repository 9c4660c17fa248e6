import numpy as np
import pytest

from kernsift import open_chains
from kernsift.data.files import DataError
from kernsift.data.formats.chains import read_chains
from kernsift.data.proteins import without_relatives

RESIDUES = "MKVLAARNDQWFYMKVLAARNDQWFYMKVLAARNDQW"
STATES = "C" * 17 + "EHB" + "C" * 17


@pytest.mark.parametrize(
    ("text", "structures"),
    [
        (f"{RESIDUES}\n{STATES}\n", None),
        (f"\ufeff>a note\r\n{RESIDUES.lower()}\r\n{STATES.lower()}\r\n\r\n", None),
        (f">a\n{RESIDUES[:20]}\n{RESIDUES[20:]}\n{STATES[:20]}\n{STATES[20:]}", None),
        (
            f";comment\n>a\n{RESIDUES[:9]} {RESIDUES[9:30]}\n{RESIDUES[30:]}*\n",
            f">other\nC\n>a\n{STATES.replace('C', '-')}\n",
        ),
    ],
)
def test_every_form_gives_the_same_windows(tmp_path, text, structures):
    (tmp_path / "a.fa").write_text(text, newline="")
    (tmp_path / "s.fa").write_text(structures or "")
    windows, labels = open_chains(tmp_path / "a.fa", structures and tmp_path / "s.fa").read()
    assert windows.astype(str).tolist() == [RESIDUES[k : k + 35] for k in range(3)]
    assert labels.tolist() == ["strand", "other", "strand"]


def test_ends_give_every_residue_a_window(tmp_path):
    (tmp_path / "a.fa").write_text(">a\nMKV\n>b\nLA\n")
    source = open_chains(tmp_path / "a.fa", ends=True)
    assert [chr(window[17]) for window in source.read()[0]] == list("MKVLA")
    assert source.names(np.array([0, 4])) == ["a:1", "b:2"] and source.labels is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{RESIDUES}\n{STATES[1:]}\n", "37 residues but 36 states"),
        (f">a\n{RESIDUES}\n{STATES[1:]}\n", "37 residues but 36 states"),
        (f">a\n{RESIDUES}7\n", "'7' in 'a' is not a residue"),
        (f">a\n{RESIDUES}\n>a\n{RESIDUES}\n", "line 3: a second record"),
        (f">a\n{RESIDUES}\n{STATES}\n>b\n{RESIDUES}\n", "line 4: 'b' has no state"),
        (">a\nMKV\n", "no chain has the 35"),
    ],
)
def test_faults(tmp_path, text, message):
    (tmp_path / "a.fa").write_text(text)
    with pytest.raises(DataError, match=message):
        open_chains(tmp_path / "a.fa")


def test_the_published_counts(real_data):
    rs126 = open_chains(real_data / "protein/rs_126.data")
    assert (len(rs126), (rs126.labels == "strand").sum()) == (19_075, 4544)
    chains = (read_chains(real_data / f"protein/{name}.data") for name in ("chains_10k", "cb_513"))
    assert len(without_relatives(*chains)) == 8307
    assert len(read_chains(real_data / "formats/protein_lib.fa")) == 12


@pytest.mark.parametrize("tag", ["HHHHHH", "HHHHHHHHHH", "GSGSLEHHHHHH", "GGSGGSGGSGGSLEHHHHHHHH"])
def test_a_his_tag_is_not_taken_for_states(tmp_path, tag):
    (tmp_path / "a.fa").write_text(f">a\n{RESIDUES[: len(tag)]}\n{tag}\n")
    assert read_chains(tmp_path / "a.fa") == [("a", RESIDUES[: len(tag)] + tag, None)]


@pytest.mark.parametrize("trim", [str, str.rstrip])
def test_the_pdbs_own_file(tmp_path, trim):
    lines = [">1ABC:A:sequence", "MKVLA", "ARNDQ", "WF", ">1ABC:A:secstr", " EE  ", "     ", "H "]
    (tmp_path / "ss.txt").write_text("\n".join(map(trim, lines)) + "\n")
    assert read_chains(tmp_path / "ss.txt") == [("1ABC:A", "MKVLAARNDQWF", "CEECCCCCCCHC")]


@pytest.mark.parametrize(
    ("classes", "wanted"),
    [
        (["C", "E", "H"], "HHHEECCC"),
        (["-", "e", "h"], "hhhee---"),
        (["B", "C", "E", "G", "H", "S", "T"], "HGHEBTSC"),
        (["coil", "helix", "strand"], ["helix"] * 3 + ["strand"] * 2 + ["coil"] * 3),
        (["other", "strand"], ["other"] * 3 + ["strand"] * 2 + ["other"] * 3),
    ],
)
def test_known_states_are_spelt_as_a_models_classes(tmp_path, classes, wanted):
    (tmp_path / "a.fa").write_text(">a\nMKVLAARN\nHGIEBTSC\n")
    assert open_chains(tmp_path / "a.fa", ends=True).labels_for(np.array(classes)).tolist() == list(wanted)
