import datetime
import io
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from kernsift import open_table
from kernsift.compare.encoding import Encoding
from kernsift.data.files import DataError
from kernsift.data.formats.matrices import open_matrices

CLEAN = "size,colour,label\n1.5,red,007\n-2,blue,yes\n,red,007\n4.25,,yes\n"
ARFF = "% note\n@RELATION r\n@attribute 'size' real\n@ATTRIBUTE colour {red, blue}\n@attribute label {007,yes}\n@data\n"


@pytest.fixture
def read(tmp_path):
    def read(text, *arguments, name="data [1].csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return open_table(tmp_path / name, *arguments, **options)

    return read


def check(source):
    table, labels = source.read()
    assert [name.lower() for name in table.columns] == ["size", "colour"]
    np.testing.assert_array_equal(table.iloc[:, 0], [1.5, -2, np.nan, 4.25])
    assert table.iloc[:, 1].fillna("?").tolist() == ["red", "blue", "red", "?"]
    assert labels.tolist() == ["007", "yes", "007", "yes"]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "My measurements\n\n" + CLEAN,
        "My measurements,,\n,,\n" + CLEAN,
        CLEAN.replace("\n-2", "\n\n,,\n-2") + ",,\n",
        CLEAN.replace("size,colour,label", " SIZE , Colour ,LABEL"),
        CLEAN.replace("\n,red", "\nNA, red "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("red", '"red"').rstrip(),
        CLEAN.replace("red", "'red'"),
        CLEAN.replace("red", '"red"').replace(",", ", "),
        CLEAN.replace("\n", "\r\n", 2),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n-2", "\n   \n-2"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", "\t").replace(".", ","),
        "# Exported: today, by me, at noon\n\n# " + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN[:18] + CLEAN[18:].replace("\n", ",\n"),
        '"size" "colour" "label"\n"1" 1.5 "red" "007"\n"2" -2 "blue" "yes"\n"3" NA "red" "007"\n"4" 4.25 NA "yes"\n',
        "size\tcolour\tlabel\nA\t1.5\tred\t007\nB\t-2\tblue\tyes\nC\tNA\tred\t007\nD\t4.25\tNA\tyes\n",
        " size  colour label\n  1.5     red   007 \n\n   -2    blue   yes\n    ?     red   007\n 4.25       ?   yes\n",
        'size colour label\n1.5   "red"\t007\n-2    "blue"\tyes\n?     "red"\t007\n4.25  ?\tyes\n',
        ARFF + "1.5,red,007\n% note\n-2, 'blue', yes\n?,red,007\n4.25,?,yes\n",
        ARFF + "{0 1.5}\n{0 -2, 1 'blue', 2 yes}\n{0 ?}\n{0 4.25,1 ?,2 yes}\n",
    ],
)
@pytest.mark.parametrize("large", [False, True])
def test_a_file_as_people_save_it(read, request, text, large):
    if large:
        request.getfixturevalue("on_disk")
    check(read(text))


def test_a_large_table_is_read_from_a_cached_matrix(read, on_disk, monkeypatch):
    source = read(CLEAN)
    monkeypatch.setattr("kernsift.data.tables.Conversion", None)
    check(open_table(source.request.path))
    check(pickle.loads(pickle.dumps(source)))
    assert source.rows(np.array([3, 0]))["size"].tolist() == [4.25, 1.5]


def test_parquet(read, tmp_path):
    pd.read_csv(io.StringIO(CLEAN)).to_parquet(tmp_path / "a.parquet")
    check(open_table(tmp_path / "a.parquet"))


def test_roles(read):
    source = read("site,id,x,kind,z\nn,A,1,u,5\ns,B,2,v,6\nn,C,3,u,7\n", "KIND", group="site", categorical=["z"])
    assert (source.names(np.array([2])), source.groups.tolist(), source.labels.tolist()) == (
        ["C"],
        [0, 1, 0],
        ["u", "v", "u"],
    )
    assert source.layout["categorical"] == ["z"] and source.width == 2


def test_without_a_header_the_label_is_the_end_with_fewer_values(read):
    assert read("1,0.5,0.1,\n0,0.7,0.2,\n1,0.9,0.3,\n").labels.tolist() == ["1", "0", "1"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CLEAN + "\n12 kg,red,yes\n", {}, "line 7: '12 kg' in the column 'size'"),
        (CLEAN + '"1,23",red,yes\n', {}, "line 6: '1,23'.*decimal mark"),
        ('a,label\n5,x\n"1,234",y\n', {}, "line 3: '1,234'.*set decimal"),
        ("a;label\n1,5;x\n2,5;x\n1.25;y\n", {}, "line 4: '1.25'"),
        (CLEAN + "inf,red,yes\n", {}, "line 6: 'inf'"),
        (CLEAN + "1,red,\n", {}, "line 6: no value in the column 'label'"),
        (CLEAN, {"label": "lable"}, "did you mean 'label'"),
        (CLEAN.replace("colour", "size"), {}, "two columns are named"),
        (CLEAN.replace("red", "rød").encode("latin-1"), {}, "encoding"),
        (CLEAN + "1,2,3,4,5\n" + CLEAN[18:], {}, "line 6: 5 cells, where other rows have 3"),
        (CLEAN + CLEAN[18:] * 50 + '\n1,"a\nb",c\n1,2\n', {}, "line 209: 2 cells"),
        (CLEAN + "Total,,4\n", {}, "line 6: the row 'Total' seems to sum up"),
        (CLEAN.replace("\n", "\ncm,name,name\n", 1), {}, "line 2: 'cm'"),
        ("on,label\n01/01/2024,a\n01/02/2024,b\n", {}, "line 3: '01/02/2024'.*--date-order"),
        (ARFF + "1,red,yes\n2,red\n", {}, "line 8: 2 cells"),
        ('[{"size": 1}]', {}, "looks like JSON"),
        ("1,x,3,0\n4,5,6,1\n7,8,9,0\n", {}, "line 1: 'x'"),
        ("1,2,a\n" * 9 + "1,2,a,3\n", {}, "line 10: 4 cells"),
        ("1,2\n" + "1,2,a\n" * 9, {}, "line 1: 2 cells, where other rows have 3"),
        ("x\tlabel\n" + "1\t2.5\ta\n" * 9, {}, "line 1: 2 cells, where other rows have 3"),
        ("u,v\n" * 30 + "u,v,w\n" * 30, {}, "line 1: 2 cells, where other rows have 3"),
        ("400,410,kind\n" + "0.1,0.7,u\n0.2,0.3,v\n" * 9, {}, "set header"),
        ("0,1,2,3\n0.5,0.2,0.1,0.9\n", {}, "set header"),
        (CLEAN + "1,red,NA\n", {}, "line 6: 'NA' stands for no value.*categorical.*a class"),
        (CLEAN, {"features": ["size", "label"]}, "label column 'label' is among the features"),
        (CLEAN + '1,"red,yes\n2,red,yes\n3,red",yes\n', {}, "line [68]: a quote seems to swallow"),
        (CLEAN + '1,red,"yes\n2,red,yes\n3,red,yes\n', {}, "line 6: a quote seems to swallow"),
        ("x,label\n(1.5),a\n2.5-,b\n3,a\n", {}, "line 3: '2.5-'"),
        ("0,1,2\n0.5,2,1\n", {}, "set header"),
        ("ham,see you\nspam,win\nham,later\n", {}, "set header"),
        ("colour,risk\nred,high\nblue,low\n" * 2, {}, "set header"),
        ("size,label\n", {}, "no rows"),
        ("", {}, "empty"),
    ],
)
def test_faults_name_their_cause(read, text, options, message):
    with pytest.raises(DataError, match=message):
        read(text, **options)


def test_options_settle_what_is_ambiguous(read):
    check(read(CLEAN.replace(",", "\t").replace(".", ","), decimal=","))
    check(read(CLEAN.encode("utf-16"), encoding="utf-16"))
    check(read(("\ufeff" + CLEAN).encode("utf-16-be"), encoding="utf-16"))
    assert read("x,label\n1,5 €\n2,b\n".encode("cp1252"), encoding="cp1252").labels[0] == "5 €"
    assert len(read("text,spam\nwin,spam\nhello,ham\n", "spam")) == 2


def test_real_tables(real_data):
    higgs = open_table(real_data / "higgs/higgs_test_5k.csv")
    np.testing.assert_array_equal(higgs.read()[0], np.loadtxt(higgs.request.path, delimiter=",")[:, 1:])
    texts = open_table(real_data / "text/SMSSpamCollection", header=False)
    assert np.unique(texts.labels, return_counts=True)[1].tolist() == [4827, 747]


def test_matrices_in_every_form(tmp_path, random):
    A, B = random.random((2, 3, 3))
    np.save(tmp_path / "a.npy", A)
    np.savez(tmp_path / "both.npz", first=A, second=B)
    np.savetxt(tmp_path / "plain.csv", B, delimiter=",")
    pd.DataFrame(B, list("xyz"), list("xyz"))[list("zxy")].to_csv(tmp_path / "named.csv")
    for names in (["both.npz"], ["a.npy", "plain.csv"], ["a.npy", "named.csv"]):
        source = open_matrices([tmp_path / name for name in names])
        np.testing.assert_allclose(source.read()[0], np.dstack([A, B]))
    assert source.names(np.array([1])) == ["y"]
    np.save(tmp_path / "code.npy", np.array([{}]))
    with pytest.raises(DataError, match="not a NumPy file of numbers"):
        open_matrices([tmp_path / "code.npy"])


def test_a_wide_table_with_both_kinds_of_column(tmp_path):
    table = pd.DataFrame({f"x{k}": ["1,5", "\xa02\t", "NA"] if k % 2 else ["b", " a", "?"] for k in range(600)})
    table.assign(label=list("pqp")).to_csv(tmp_path / "wide.csv", sep=";", index=False)
    X, y = open_table(tmp_path / "wide.csv").read()
    assert X["x599"].tolist()[:2] == [1.5, 2] and X["x598"].tolist()[:2] == ["b", "a"] and X.iloc[2].isna().all()
    assert y.tolist() == list("pqp")


@pytest.mark.parametrize("mark", [",", ";"])
def test_the_first_quote_may_come_late(read, mark):
    late = f'2{mark}"red"{mark}b\n3{mark}"a{mark} ""b"""{mark}b\n'
    source = read(f"x{mark}colour{mark}label\n" + f"1{mark}red{mark}a\n" * 30_000 + late)
    assert source.rows(slice(-3, None))["colour"].tolist() == ["red", "red", f'a{mark} "b"']


@pytest.mark.parametrize("large", [False, True])
def test_categories_that_look_like_numbers_keep_their_spelling(read, request, large):
    if large:
        request.getfixturevalue("on_disk")
    doors = ["more", "02", "more", "2.0", "NA", "few", "more"]
    table, labels = read(
        "doors,x,label\n" + "".join(f"{d},{k},NA\n" for k, d in enumerate(doors)), categorical=["label"]
    ).read()
    assert table["doors"].fillna("NA").tolist() == doors and table["doors"].isna().sum() == 1
    assert table["x"].tolist() == list(range(7)) and set(labels) == {"NA"}


def test_a_table_that_is_read_in_many_pieces(read, random, monkeypatch, on_disk):
    monkeypatch.setattr("kernsift.data.formats.delimited.LEAST_BLOCK_BYTES", 1)
    monkeypatch.setattr("kernsift.data.formats.grid.GROUP_BYTES", 150_000)
    wanted = pd.DataFrame(random.normal(size=(9000, 5))).add_prefix("x").mask(random.random((9000, 5)) < 0.1)
    wanted = wanted.assign(kind=[f"k{k // 7}" for k in range(9000)], label=random.integers(3, size=9000))
    table, labels = read(text := wanted.to_csv(index=False)).read()
    np.testing.assert_array_equal(table.iloc[:, :5], wanted.iloc[:, :5])
    assert table["kind"].tolist() == wanted["kind"].tolist() and labels.tolist() == list(map(str, wanted["label"]))
    with pytest.raises(DataError, match="line 9002: '5%' in the column 'x2'"):
        read(text + "1,2,5%,4,5,k,0\n1,2,x,4,5,k,0\n")


def test_a_nameless_column_that_fills_late_is_kept(read):
    assert read("x,label,\n" + "1,a,\n" * 80 + "2,b,7\n").read()[0].iloc[-1].tolist() == [2, 7]


@pytest.mark.parametrize("top", ["", "a;b;label\n", "My measurements\na;b;label\n"])
def test_decimal_commas_in_every_column(read, top):
    table, labels = read(top + "0,5;-1,25;7,5\n-2,5;1,5e-3;8,5\n1,5;3,5;7,5\n" * 5).read()
    assert table.to_numpy().tolist() == [[0.5, -1.25], [-2.5, 1.5e-3], [1.5, 3.5]] * 5
    assert labels.tolist() == ["7.5", "8.5", "7.5"] * 5
    assert read("a;label\n1,5;12.000\n2,5;950\n").labels.tolist() == ["12000", "950"]


def test_what_only_looks_like_a_fault(read):
    assert len(read("0.1,y,0\n0.2,n,1\n0.3,y,1\n")) == len(read("a,u\na,v\nb,u\n")) == 3
    assert read("grade,label\n1-,a\n2-,b\n3,a\n1+,b\n").read()[0]["grade"].tolist() == ["1-", "2-", "3", "1+"]
    assert len(read('label,text\na,"Dear Sir\nthanks, it works\nRegards, Ann"\nb,no\n')) == 2
    assert read(",x\n0,1.5\n1,2.5\n", features=["x"], unlabelled=True).read()[0]["x"].tolist() == [1.5, 2.5]
    assert len(read("2020-01-01,70 kg,u\n2020-01-02,71 kg,v\n2020-01-03,72 kg,w\n")) == 3
    assert len(read("#f00,1,u\n#0f0,2,v\n", header=False)) == len(read("a,,,,label\n1,2,3,4,v\n1,2,3,5,u\n")) == 2
    assert read("15.2\t14.8\t1\n14.8\t\t14.5\t1\n14.1\t14.2\t2\n").read()[0].shape == (3, 2)
    assert read("# a b label\n1 2 0\n3 4 1\n").layout["label"] == "label"
    assert len(read("\n\n1,2,a\n3,4,b\n")) == 2
    assert read('x,note,label\n1,"one,\ntwo\nthree",-\n2,b,none\n').labels.tolist() == ["-", "none"]
    assert read("x,codes,label\n1,2;3,a\n2,4;5,b\n").read()[0]["codes"].tolist() == ["2;3", "4;5"]


@pytest.mark.parametrize("options", [{}, {"identifier": "id"}])
def test_no_numbering_of_the_rows_is_a_feature(read, options):
    source = read(",Unnamed: 0,id,x,label\n0,0,17,0.5,a\n1,1,18,0.7,b\n", **options)
    assert source.read()[0].columns.tolist() == ["x"]


def test_new_matrices_are_matched_by_name(tmp_path, random):
    A, B = random.random((2, 3, 3))
    pd.DataFrame(A, list("xyz"), list("xyz"))[list("zxy")].to_csv(tmp_path / "train.csv")
    like = open_matrices([tmp_path / "train.csv"]).layout
    pd.DataFrame(B, list("pqr"), list("xyz"))[list("yzx")].to_csv(tmp_path / "new.csv")
    np.testing.assert_allclose(open_matrices([tmp_path / "new.csv"], like=like).read()[0][:, :, 0], B)
    pd.DataFrame(B, columns=list("xyw")).to_csv(tmp_path / "new.csv")
    with pytest.raises(DataError, match="no column is named 'z'"):
        open_matrices([tmp_path / "new.csv"], like=like)
    pd.DataFrame(A).to_csv(tmp_path / "numbered.csv")
    np.testing.assert_allclose(open_matrices([tmp_path / "numbered.csv"]).read()[0][:, :, 0], A)
    np.savez(tmp_path / "train.npz", good=A, noise=B)
    np.savez(tmp_path / "new.npz", noise=B, good=A)
    new = open_matrices([tmp_path / "new.npz"], like=open_matrices([tmp_path / "train.npz"]).layout)
    assert np.array_equal(new.read()[0], np.dstack([A, B]))


def test_parquet_with_times_an_index_and_lists(tmp_path):
    columns = {
        "seen": pa.array([86_460], pa.timestamp("s", "Asia/Tokyo")),
        "born": [datetime.date(1970, 1, 3)],
        "dx": ["a"],
        "__index_level_0__": [7],
    }
    pyarrow.parquet.write_table(pa.table(columns), tmp_path / "a.parquet")
    table, labels = open_table(tmp_path / "a.parquet").read()
    assert (table.to_numpy().tolist(), labels.tolist()) == ([[86_460, 172_800]], ["a"])
    pyarrow.parquet.write_table(pa.table({"vector": [[1.5, 2]], **columns}), tmp_path / "b.parquet")
    with pytest.raises(DataError, match="'vector' is nested"):
        open_table(tmp_path / "b.parquet")


def test_every_container_gives_the_same_encoded_rows(tmp_path, random):
    frame = pd.DataFrame(
        {
            "case": np.arange(60) + 100,
            "x": np.where(np.arange(60) % 7, random.normal(size=60).round(9), np.nan),
            "count": random.integers(5, size=60),
            "smokes": random.random(60) < 0.5,
            "gene": random.choice(["AA", "Aa", "aa", None], 60),
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(10**6, size=60), "min"),
            "mass": [f"{kilos:.1f} kg" for kilos in random.normal(70, 9, 60)],
        }
    )
    table = frame.assign(label=random.choice(["a", "b"], 60))
    table.to_csv(tmp_path / "t.csv", index=False)
    table.to_csv(tmp_path / "t.txt.gz", sep=";", decimal=",", index=False, date_format="%d.%m.%Y %H:%M")
    table.to_parquet(tmp_path / "t.parquet")
    table.to_excel(tmp_path / "t.xlsx", index=False, startrow=2, startcol=1)
    others = [open_table(path).read()[0] for path in tmp_path.iterdir()]
    others.append(pd.read_csv(tmp_path / "t.csv", dtype=str).drop(columns="label"))
    with pytest.warns(UserWarning, match="'case'|'AA' and 'Aa'"):
        wanted, *found = (Encoding.fit(each).transform(each) for each in (frame, *others))
    assert wanted.numbers.shape == (60, 8) and len(found) == 5
    for each in found:
        np.testing.assert_array_equal(each.numbers, wanted.numbers)
        np.testing.assert_array_equal(each.codes, wanted.codes)


def test_the_sheets_of_a_workbook(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.read_csv(io.StringIO(CLEAN)).to_excel(book, sheet_name="cats", index=False)
        pd.DataFrame({"x": [1, 2, "three"], "label": 1}).to_excel(book, sheet_name="dogs", index=False)
    check(source := open_table(tmp_path / "a.xlsx"))
    assert "'cats'" in source.notices[0] and "--sheet" in source.notices[0]
    with pytest.raises(DataError, match="row 4: 'three'"):
        open_table(tmp_path / "a.xlsx", sheet="dogs")


def test_a_very_long_cell(read):
    long = "ACGT" * 1_000_000
    source = read("s,label\n" + "GATTACAGATTACA,a\n" * 200 + f"{long},b\n")
    assert source.rows(slice(-1, None))["s"].tolist() == [long]


def test_a_full_cache_costs_only_memory(read, on_disk, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("KERNSIFT_CACHE", str(tmp_path / "file" / "cache"))
    check(read(CLEAN))


def counted(name, labels, others=True):
    table = pd.DataFrame({name: np.arange(1, 101), "x": np.arange(100) % 7, "label": labels})
    return table.drop(columns=[] if others else "x").to_csv(index=False)


def test_a_counter_is_set_aside_whatever_it_is_called(read):
    text = counted("Zeile", np.repeat(["ill", "well"], 50))
    source = read(text)
    assert source.read()[0].columns.tolist() == ["x"] and source.names(np.array([4])) == ["5"]
    assert source.notices == ["set aside 'Zeile', which only numbers the rows; to use it, set keep (--keep Zeile)"]
    assert read(text, keep=["zeile"]).width == 2
    for name in ("Zeile", "day", "id"):
        assert read(counted(name, "a", others=False)).read()[0].columns.tolist() == [name]


@pytest.mark.parametrize(("name", "labels"), [("day", "a"), ("Tag", np.sin(np.arange(100) / 9))])
def test_a_counter_that_could_be_time_is_asked_about(read, name, labels):
    with pytest.raises(DataError, match=f"--keep {name}.*--identifier {name}"):
        read(counted(name, labels))
    assert (read(counted(name, labels), keep=[name]).width, read(counted(name, labels), identifier=name).width) == (
        2,
        1,
    )


@pytest.mark.parametrize(
    ("header", "row", "label"),
    [
        ("a,y,species", "{0},{0},u", None),
        ("x,y,height", "{0},{0},{0}", None),
        ("age,class,survived", "{0},1,0", None),
        ("label,a,target", "u,{0},v", None),
        ("x,y,class", "{0},{0},u", "class"),
        ("y,a,b", "{0},{0},{0}", "y"),
        ("class,cap,habitat", "e,u,v", "class"),
        ("a,Label,site", "{0},u,v", "Label"),
        ("a,kind,id", "{0},u,{0}", "kind"),
    ],
)
def test_the_label_is_found_or_asked_for(read, header, row, label):
    text = "\n".join([header, *(row.format(k + 0.5) for k in range(12))])
    if label is None:
        with pytest.raises(DataError, match="--label"):
            read(text)
    else:
        assert read(text).layout["label"] == label
