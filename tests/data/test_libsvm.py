import bz2
import gzip
import io
import lzma
import os
import pickle

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_svmlight_file

from kernsift import ExactSVC, open_libsvm
from kernsift.data.files import DataError
from kernsift.data.formats import libsvm

CLEAN = b"1 1:0.5 3:-2\n-1 2:100\n1\n"
ROWS = [[0.5, 0, -2], [0, 100, 0], [0, 0, 0]]
PROPERTY = settings(
    max_examples=150, deadline=None, derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


@pytest.fixture(params=[(1, 0), (7, 0), (1 << 19, 1 << 20)], ids=["1-byte blocks", "7-byte blocks", "held"])
def read(request, tmp_path, monkeypatch):
    monkeypatch.setattr(libsvm, "BLOCK_BYTES", request.param[0])
    monkeypatch.setattr(libsvm, "HOLD_BELOW", request.param[1])

    def read(text, name="data.svm", **options):
        (tmp_path / name).write_bytes(text)
        return open_libsvm(tmp_path / name, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(b"\n", b"\r\n"),
        CLEAN.replace(b"\n", b"\r"),
        CLEAN.replace(b" ", b" \t ").replace(b"\n", b"  \n "),
        b"\xef\xbb\xbf" + CLEAN,
        CLEAN.replace(b"\n", b"\n\n \n"),
        CLEAN.rstrip(),
        b"1 1: .50 3:\t-2\n-1 2:  100\n1\n",
        b"# title 9:9\n" + CLEAN.replace(b"\n", b"# 7:7\n"),
        b"+1 qid:4 1:.5 3:-2.\n-1.0 qid:4 2:1E+2\n1e0 qid:5",
        b"1 3:-2 1:5e-1\n-1 2:000100.000000000000000000000000\n1\n",
        b"1 0:0.5 2:-2\n-1 1:100\n1\n",
    ],
)
def test_ordinary_forms_read_alike(read, text):
    source = read(text)
    X, y = source.read()
    assert (X.toarray().tolist(), y.tolist(), len(source)) == (ROWS, [1, -1, 1], 3)
    assert source.rows(np.array([2, 0, 0, 1])).toarray().tolist() == [ROWS[k] for k in (2, 0, 0, 1)]
    assert source.variance() == pytest.approx(np.var(ROWS))


@pytest.mark.parametrize(("module", "ending"), [(gzip, "gz"), (bz2, "bz2"), (lzma, "XZ")])
def test_archives(read, module, ending):
    assert read(module.compress(CLEAN), f"data.{ending}").read()[0].toarray().tolist() == ROWS
    with pytest.raises(DataError, match="truncated"):
        read(module.compress(CLEAN * 50)[:-9], f"cut.{ending}")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b"1 2:1 5:1 2:3", "index 2 appears twice"),
        (b"1 2:nan", "'2:nan' is not a finite"),
        (b"1 2:-inf", "'2:-inf' is not a finite"),
        (b"1 2:1e999", "'2:1e999' is not a finite"),
        (b"1 2:", "'2:' is not a finite"),
        (b"1 2:1:3", "'2:1:3' is not a finite"),
        (b"1 2:0,5", "decimal point"),
        (b"1 2 3:1", "'2' is not an index:value"),
        (b"1 -2:1", "'-2:1' is not an index:value"),
        (b"1 99999999999999999999:1", "is not an index:value"),
        (b"1,2 2:1", "several labels"),
        (b"cat 2:1", "the label 'cat'"),
        (b"2:1", "no label"),
        ("1 2:1".encode("utf-16"), "UTF-16"),
    ],
)
def test_faults_name_the_file_line_and_token(read, line, message):
    with pytest.raises(DataError, match=rf"data\.svm, line 5: .*{message}"):
        read(CLEAN.replace(b"\n", b"\r\n") + b"\n" + line + b"\n" + CLEAN)


def test_empty_unlabelled_and_grouped_files(read):
    with pytest.raises(DataError, match="no rows"):
        read(b"# nothing\n")
    assert read(b"1:2\n2:3\n").labels is None
    assert read(b"1 qid:7 1:1\n2 qid:9 1:1\n").groups.tolist() == [7, 9]


def test_a_line_over_the_limit_is_refused(tmp_path):
    (tmp_path / "a.svm").write_bytes(CLEAN + b"1" + b" 1:1" * (5 << 20) + b"\n" + CLEAN)
    with pytest.raises(DataError, match="line 4: the line is longer than 16 MB"):
        open_libsvm(tmp_path / "a.svm")


def test_an_index_in_the_billions_stays_sparse(read):
    source = read(b"1 1:1 9000000000:2\n-1 1:-1\n" * 3)
    assert source.width == 9_000_000_000
    for kernel in ("rbf", "linear"):
        assert ExactSVC(kernel=kernel, gamma=1).fit(source).predict(source).tolist() == [1, -1] * 3


def test_a_test_file_is_numbered_as_the_training_file_was(read):
    model = ExactSVC(kernel="linear").fit(read(b"1 0:1 1:1\n-1 0:1 2:1\n"))
    assert model.predict(read(b"1 1:1\n-1 2:1 7:3\n", "test.svm")).tolist() == [1, -1]
    with pytest.raises(DataError, match="line 1: index 0"):
        ExactSVC().fit(read(CLEAN)).predict(read(b"1 0:1\n", "test.svm"))


def test_the_index_is_cached_away_from_the_data_and_follows_changes(tmp_path, on_disk, monkeypatch):
    path = tmp_path / "data.svm"
    path.write_bytes(CLEAN)
    before = path.stat()
    source = open_libsvm(path)
    with monkeypatch.context() as patch:
        patch.setattr("kernsift.data.formats.libsvm_index.build_index", None)
        assert len(open_libsvm(path)) == 3
    assert os.listdir(tmp_path) == ["data.svm"]
    path.write_bytes(CLEAN.replace(b"-1 2", b"-7 2"))
    with pytest.raises(DataError, match="changed"):
        source.read()
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert open_libsvm(path).labels.tolist() == [1, -7, 1]


def test_numbers_of_many_digits_round_as_pythons_do(tmp_path, random):
    numbers = ["".join(map(str, digits)) for digits in random.integers(10, size=(20_000, 26))]
    numbers = [f"{digits[:8]}.{digits[8:]}" for digits in numbers]
    (tmp_path / "a.svm").write_text("".join(f"1 1:{number}\n" for number in numbers))
    assert open_libsvm(tmp_path / "a.svm").read()[0].data.tolist() == list(map(float, numbers))


def test_in_memory_needs_no_second_look_at_the_file(tmp_path, on_disk):
    (path := tmp_path / "a.svm").write_text("1 2:3\n0 1:4\n")
    source = open_libsvm(path, in_memory=True)
    path.unlink()
    assert source.read()[0].toarray().tolist() == [[0, 3], [4, 0]]


def test_an_unwritable_cache_is_no_obstacle(tmp_path, on_disk, monkeypatch):
    (tmp_path / "data.svm").write_bytes(CLEAN)
    monkeypatch.setenv("KERNSIFT_CACHE", str(tmp_path / "data.svm" / "cache"))
    assert len(open_libsvm(tmp_path / "data.svm")) == 3


def test_a_pickled_source_carries_no_rows(svm_file, random):
    X = random.normal(size=(200, 100))
    packed = pickle.dumps(open_libsvm(svm_file(X, np.ones(200))))
    assert len(packed) < X.nbytes / 10
    np.testing.assert_allclose(pickle.loads(packed).read()[0].toarray(), X, rtol=1e-15)


NUMBERS = st.builds(
    lambda value, style: style % value,
    st.floats(-1e300, 1e300).filter(lambda v: v == 0 or abs(v) > 1e-290),
    st.sampled_from(["%r", "%.7f", "%.3e", "%.18e", "%+.16g", "%.25g"]),
)


@PROPERTY
@given(
    st.lists(st.tuples(NUMBERS, st.dictionaries(st.integers(1, 50), NUMBERS, max_size=6)), min_size=1, max_size=8),
    st.integers(16, 400),
)
def test_values_equal_scikit_learns_bit_for_bit(tmp_path, monkeypatch, rows, block):
    monkeypatch.setattr(libsvm, "BLOCK_BYTES", block)
    text = "".join(label + "".join(f" {k}:{pairs[k]}" for k in sorted(pairs)) + "\n" for label, pairs in rows).encode()
    (tmp_path / "data.svm").write_bytes(text)
    (X, y), (wanted, labels) = (
        open_libsvm(tmp_path / "data.svm").read(),
        load_svmlight_file(io.BytesIO(text), zero_based=False),
    )
    assert np.array_equal(X.toarray(), wanted.toarray()) and np.array_equal(y, labels)


def test_real_files(real_data):
    for name in ("formats/svmlight_classification.txt", "libsvm/a9a.t", "libsvm/reuters.tst.bz2"):
        (X, y), (wanted, labels) = open_libsvm(real_data / name).read(), load_svmlight_file(real_data / name)
        assert (wanted != X).nnz == 0 and np.array_equal(y, labels)
    for name in ("invalid", "multilabel"):
        with pytest.raises(DataError):
            open_libsvm(real_data / f"formats/svmlight_{name}.txt")
