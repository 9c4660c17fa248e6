"""Finding a file's format, reading new rows by a model's rules, and making sense of labels."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from kernsift import RelevanceClassifier, open_table
from kernsift.data.files import DataError
from kernsift.data.formats import find_format
from kernsift.data.labels import like_classes, unknown_labels
from kernsift.data.reading import known_labels, open_file, training_labels
from kernsift.data.sources import ArraySource
from kernsift.model.inputs import Inputs

CHAIN = "MKVLAARNDQWFYMKVLAARNDQWFYMKVLAARNDQW"
SAMPLES = {
    "table": "0.5  1.5  ill\n0.25 2.5  well\n0.75 3.5  ill\n",
    "libsvm": "# a comment\n1\n-1 1:0.5 2:1\n1 2:3\n",
    "chains": f"MKV\nCCC\n{CHAIN}\n{'C' * 17}EHB{'C' * 17}\n",
}
TRAINING = "on,mass,colour,smokes,label\n01/02/2024,70 kg,red,TRUE,a\n12/31/2024,80 kg,blue,FALSE,b\n"


@pytest.fixture
def read(tmp_path):
    def read(text, name="data.csv", like=None, **options):
        (tmp_path / name).write_text(text)
        return open_file([str(tmp_path / name)], options, like and Inputs.describe(like))

    return read


@pytest.mark.parametrize("name", ["a.data", "a.txt", "a"])
@pytest.mark.parametrize("kind", SAMPLES)
def test_the_content_decides_where_the_ending_does_not(read, kind, name):
    source = read(SAMPLES[kind], name)
    assert (source.layout["format"], len(source)) == (kind, 3)


@pytest.mark.parametrize(
    ("text", "name", "likely"),
    [
        (SAMPLES["libsvm"], "a.csv", "libsvm"),
        (f">a\n{CHAIN}\n", "a.csv", "chains"),
        (TRAINING, "a.svm", "table"),
        (TRAINING, "a.fasta", "table"),
    ],
)
def test_a_file_in_the_wrong_format_is_told_the_likely_one(read, text, name, likely):
    with pytest.raises(DataError, match=f"--format {likely}"):
        read(text, name)


@pytest.mark.parametrize("row", ["2024-01-31 12:30,5,{}", "5,{},2024-01-31 12:30", ">5,1:2,{}"])
def test_a_table_is_not_taken_for_another_format(read, row):
    assert read(f"{row.format('a')}\n{row.format('b')}\n", header=False, label="column2").width == 2


@pytest.mark.parametrize(
    "name", ["protein/rs_126.data", "protein/cb_513.data", "libsvm/a9a.t", "text/SMSSpamCollection"]
)
def test_real_files_show_their_format(real_data, name):
    assert (
        find_format(real_data / name).kind
        == {"protein": "chains", "libsvm": "libsvm", "text": "table"}[Path(name).parent.name]
    )


def test_a_precomputed_kernel_is_a_matrix(read):
    train = read("1 0:2 1:.5 2:1 3:.2\n2 0:1 1:1 2:.5\n1 0:3 2:.2 3:1\n", "k.svm")
    assert train.read()[0][:, :, 0].tolist() == [[1, 0.5, 0.2], [0.5, 1, 0], [0.2, 0, 1]]
    assert read("2 0:? 1:.7 2:.1\n", "new.svm", train).read()[0][:, :, 0].tolist() == [[0.1, 0.7, 0]]
    assert read("1 0:2 1:.5 5:1\n2 0:1 2:1\n1 0:3 1:4\n", "features.svm").layout["format"] == "libsvm"


@pytest.mark.parametrize("labels", ["yes\nno\n", "name,label\nb,no\na,yes\n", "b no\na yes\nc no\n"])
def test_whole_sequences_with_a_file_of_labels(read, tmp_path, labels):
    (tmp_path / "labels.txt").write_text(labels)
    source = read(f">a first\n{CHAIN[:9]}\n{CHAIN[9:]}\n>b\n{CHAIN[::-1]}\n", "a.fa", labels=tmp_path / "labels.txt")
    table, labels = source.read()
    assert (table["sequence"].tolist(), labels.tolist()) == ([CHAIN, CHAIN[::-1]], ["yes", "no"])
    assert read(">new\nMKV\n", "new.fa", source).names(np.arange(1)) == ["new"]


def test_new_rows_are_read_by_the_rules_of_training(read, tmp_path):
    train = read(TRAINING)
    new = read("SMOKES,colour,mass,on\n1,red,75,03/04/2024\n", "new.csv", train)
    wanted = [[pd.Timestamp("2024-03-04").timestamp(), 75, "red", 1]]
    assert new.read()[0].to_numpy().tolist() == wanted and not new.notices
    alone = open_table(tmp_path / "new.csv", unlabelled=True, date_order="dmy")
    assert Inputs.describe(train).source(alone).read()[0]["on"][0] == pd.Timestamp("2024-04-03").timestamp()
    with pytest.raises(DataError, match=r"line 2: '165 lb'.*not a number of kg"):
        read("smokes,colour,mass,on\n1,red,165 lb,03/04/2024\n", "new.csv", train)


def test_what_training_never_saw_is_counted(read):
    rows = "2024-05-05,75,Red,1\n2024-05-05,700,green,1\n2024-05-05,89,,1\n"
    assert read("on,mass,colour,smokes\n" + rows, "new.csv", read(TRAINING)).notices == [
        "in 1 row, the column 'mass' holds values far outside training's 70 to 80",
        "in 2 rows, the column 'colour' holds categories that training never saw, such as 'Red', 'green'",
    ]


@pytest.mark.parametrize(
    ("rows", "wanted"),
    [
        ("1,2\n,\n3,4\n", [1, np.nan, 3]),
        (",\n1,2\n\n3,4\n,\n \n,\n", [np.nan, 1, 3]),
        ("1,2\nNA,NA\n", [1, np.nan]),
    ],
)
def test_a_row_of_gaps_keeps_its_place(read, rows, wanted):
    new = read("a,b\n" + rows, "new.csv", read("a,b,label\n1,2,u\n,,\n3,4,v\n"))
    np.testing.assert_array_equal(new.read()[0]["a"], wanted)


def test_a_table_of_one_column_is_not_split(read):
    train = read("mass;label\n70,5 kg;a\n80,25 kg;b\n")
    new = read('mass\n71,5 kg\n""\n\n72,5 kg\n', "new.csv", train)
    np.testing.assert_array_equal(new.read()[0]["mass"], [71.5, np.nan, 72.5])


def task_of(labels):
    labels = np.asarray(labels).astype(str)
    try:
        return "regression" if training_labels(ArraySource(labels[:, None], labels), "", {})[1] else "classification"
    except DataError as error:
        assert "--task" in str(error)
        return "asks"


def test_whole_numbers_are_classes_or_amounts_or_asked_about(random):
    assert task_of(random.integers(1, 27, 500)) == "classification"
    assert task_of(random.choice([100, 200, 300], 500)) == "classification"
    assert task_of(np.repeat(np.arange(1, 8), [211, 283, 35, 3, 9, 17, 20])) == "classification"
    assert task_of(random.integers(10**6, size=500)) == "regression"
    assert task_of(random.normal(100, 20, 5000).round()) == "regression"
    assert task_of([f"${price:,.2f}" for price in random.uniform(500, 5000, 100)]) == "regression"
    assert task_of(random.normal(10, 3, 750).round()) == "asks"
    assert task_of(random.poisson(1.5, 750)) == "asks"
    assert task_of(random.integers(100, 140, 1000)) == "asks"
    assert task_of(random.choice([f"{a}_{b}" for a in range(1, 5) for b in range(10, 14)], 500)) == "classification"


def test_labels_that_match_no_class_are_named(read):
    source = read("a,label\n1,ill.\n2,\n3,WELL\n4,ill.\n", like=read("a,label\n1,ill\n2,well\n"))
    known, labels = known_labels(source, "", classes := np.array(["ill", "well"]))
    unknown, (notice,) = unknown_labels(labels, classes)
    assert (known.tolist(), unknown.tolist()) == ([0, 2, 3], [True, False, True])
    assert notice == "in 2 of 3 rows the label ('ill.') matches no class ('ill', 'well')"
    mixed = like_classes(np.array(["1.0", "x"]), np.array([0, 1]))
    assert unknown_labels(mixed, np.array([0, 1]))[0].tolist() == [False, True]


@pytest.fixture
def sorted_noise(random):
    """Only the row's number tells its class."""
    table = pd.DataFrame({"patient_id": np.arange(1, 81), "x": random.normal(size=80), "z": random.normal(size=80)})
    return table.assign(label=np.repeat(["ill", "well"], 40))


def test_a_model_from_a_data_frame_neither_learns_nor_needs_the_counter(sorted_noise, command):
    features = sorted_noise.drop(columns="label")
    with pytest.warns(UserWarning, match="set aside 'patient_id'") as warned:
        estimator = RelevanceClassifier(selectivity=0.1).fit(features, sorted_noise["label"])
    assert len(warned) == 1
    np.testing.assert_array_equal(
        estimator.decision_function(features), estimator.decision_function(features.assign(patient_id=0))
    )
    estimator.save("model")
    features.drop(columns="patient_id").to_csv("new.csv", index=False)
    assert command("predict", "model", "new.csv")[1].split() == estimator.predict(features).tolist()


def test_fit_says_what_it_sets_aside(sorted_noise, command):
    sorted_noise.to_csv("a.csv", index=False)
    said = command("fit", "a.csv", "model", "--learner", "relevance")[2]
    assert "--keep patient_id" in said and "2 features" in said
