"""An experiment's data, and its splits."""

import os

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file

from kernsift.baselines.near_duplicates import duplicate_groups, sketch
from kernsift.data.catalogue import CATALOGUE
from kernsift.data.download import REMOTES
from kernsift.data.files import OPENERS
from kernsift.experiments.datasets import open_dataset
from kernsift.experiments.splitting import Splitter, row_texts

DEFAULTS = {"split_by": "auto", "test_share": 0.25, "train_size": None, "seed": 0, "part": "test"}


def split(dataset, number=0, **settings):
    return Splitter(dataset, DEFAULTS | settings).split(number)


@pytest.mark.parametrize(("name", "sizes"), [("susy", (30, 10)), ("higgs", (30, 10)), ("epsilon", (40, 40))])
def test_the_large_catalogue_entries_on_small_files_of_their_form(name, sizes, tmp_path, monkeypatch, random):
    entry = CATALOGUE[name]
    monkeypatch.setitem(CATALOGUE, name, entry._replace(test_rows=entry.test_rows and 10))
    monkeypatch.setenv("KERNSIFT_DATA", str(tmp_path))
    (tmp_path / "libsvm").mkdir()
    for file in entry.downloads:
        width = REMOTES[file].shape[1]
        monkeypatch.setitem(REMOTES, file, REMOTES[file]._replace(shape=(40, width)))
        with OPENERS[os.path.splitext(file)[1]](tmp_path / file, "wb") as packed:
            dump_svmlight_file(random.normal(size=(40, width)), np.arange(40) % 2, packed, zero_based=False)
    dataset = open_dataset(name, tmp_path)
    assert (len(dataset.train), len(dataset.test)) == sizes


def test_no_chain_and_no_near_duplicate_straddles_a_split(real_data):
    texts = {
        "train": [str(real_data / "text/SMSSpamCollection")],
        "format": "table",
        "header": False,
        "test": [],
        "test_rows": None,
    }
    for data, by in (("rs126", "groups"), (texts, "near_duplicates")):
        dataset = open_dataset(data, real_data)
        train, test = split(dataset, split_by=by)
        groups = dataset.train.groups if by == "groups" else duplicate_groups(sketch(row_texts(dataset)))
        assert len(train) + len(test) == len(groups) and not set(groups[train.numbers]) & set(groups[test.numbers])
    assert 4900 < len(set(groups)) < 5171  # that many are distinct to the letter


def test_a_split_by_near_duplicates_keeps_groups_whole_too(tmp_path, random):
    texts = [" ".join(map(str, random.integers(1e6, size=6))) for _ in range(40)]
    rows = np.arange(80)
    table = pd.DataFrame({"site": rows // 8 * 10 + (rows % 8 + 1) // 2, "note": np.repeat(texts, 2), "label": rows % 2})
    table.to_csv(tmp_path / "t.csv", index=False)
    data = {"train": [str(tmp_path / "t.csv")], "group": "site", "text": ["note"], "test": [], "test_rows": None}
    train, test = split(open_dataset(data, tmp_path), split_by="near_duplicates")
    assert len(test) and not set(train.numbers // 8) & set(test.numbers // 8)  # each eight rows form a chain


def test_a_split_keeps_copies_together_and_a_rare_class_on_both_sides(tmp_path, random):
    origins = np.append(np.arange(200), np.arange(180, 200))
    table = pd.DataFrame({"x": random.normal(size=200)[origins], "label": origins < 6})
    table.to_csv(tmp_path / "t.csv", index=False)
    dataset = open_dataset({"train": [str(tmp_path / "t.csv")], "test": [], "test_rows": None}, tmp_path)
    for number in range(20):
        train, test = split(dataset, number)
        assert not set(origins[train.numbers]) & set(origins[test.numbers])
        assert len(set(train.labels)) == len(set(test.labels)) == 2


@pytest.mark.parametrize("settings", [{}, {"train_size": 40}, {"train_size": 40, "split_by": "rows"}])
def test_validation_stays_inside_the_training_rows(settings, tmp_path, random):
    pd.DataFrame({"x": random.normal(size=200), "label": np.arange(200) % 2}).to_csv(tmp_path / "t.csv", index=False)
    dataset = open_dataset({"train": [str(tmp_path / "t.csv")]}, tmp_path)
    train, test = split(dataset, 1, **settings)
    inner, validation = split(dataset, 1, part="validation", **settings)
    assert (len(train), len(test)) == ((40, 160) if settings else (150, 50))
    assert sorted([*inner.numbers, *validation.numbers]) == train.numbers.tolist()
