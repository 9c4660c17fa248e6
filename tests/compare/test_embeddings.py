import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import StandardScaler

from kernsift.compare import RBF, Distance, EditDistance, Standardised, Table, TfIdf, Window
from kernsift.compare.comparers import fit_comparers
from kernsift.compare.proteins import AMINO_ACIDS, residue_table
from kernsift.compute.cpu import CPU


def test_standardising_equals_scikit_learns_and_drops_constants(random):
    X = random.normal(5, 3, (50, 4))
    padded = np.column_stack([np.full(50, 0.1), X])
    np.testing.assert_allclose(Standardised().fit(padded).transform(padded), StandardScaler().fit_transform(X))


@pytest.mark.parametrize("density", [0.1, 0.9])
def test_standardising_ignores_units_and_containers(random, density):
    X = random.normal(size=(60, 8)) * (random.random((60, 8)) < density)
    other = sparse.csr_array(X * 10 ** random.uniform(-3, 3, 8))
    found = Standardised().fit(other).transform(other)
    assert sparse.issparse(found) == (density < 0.3)
    np.testing.assert_allclose(sparse.csr_array(found).toarray(), Standardised().fit(X).transform(X), atol=1e-12)


def test_tfidf_equals_scikit_learns():
    train, new = (
        np.array(["The cat sat", "the dog, the cat", "Bird"], object),
        np.array(["cat cat fish the", ""], object),
    )
    np.testing.assert_allclose(
        TfIdf().fit(train).transform(new).toarray(), TfidfVectorizer().fit(train).transform(new).toarray()
    )


def test_the_rule_for_missing_and_unseen_values():
    train = pd.DataFrame({"x": [1, 3, np.nan, 2], "c": ["a", " a", None, "NA"]})
    new = pd.DataFrame({"x": [np.nan, 3, 2], "c": [None, "a", "unseen"]})
    np.testing.assert_allclose(Table().fit(train).transform(new), [[0, 1, 0], [2**0.5, 0, 1], [0, 0, 0]])


def test_windows_follow_their_formula(random):
    windows = np.array(["".join(random.choice(list(AMINO_ACIDS + "X"), 35)) for _ in range(6)])
    codes, j = (
        residue_table("blosum")[[[(AMINO_ACIDS + "X").index(r) for r in w] for w in windows]],
        np.arange(-17, 18),
    )
    z = [np.einsum("j,njc->nc", np.exp(-(j**2) / 18 + 2j * np.pi * f * j), codes) for f in (0.1, 0.5)]
    formulas = {
        Window(decay=6): (codes * np.exp(-np.abs(j) / 6)[:, None])[:, 11:24].reshape(6, -1),
        Window(frequencies=(0.1,), amplitudes=(0.5,), sigma=3): np.hstack([np.abs(z[1]), z[0].real, z[0].imag]),
    }
    for embedding, raw in formulas.items():
        centred = raw - raw.mean(axis=0)
        np.testing.assert_allclose(
            embedding.fit(windows).transform(np.char.lower(windows)),
            centred / np.sqrt((centred**2).sum() / 6),
            atol=1e-12,
        )
    with pytest.raises(ValueError, match="35 letters"):
        Window().fit(np.array(["MKV"]))


def test_equal_embeddings_are_fitted_once(random):
    fitted = fit_comparers(
        [RBF(embedding=Standardised()), RBF(columns=[0]), Distance(embedding=Standardised())],
        random.normal(size=(9, 2)),
    )
    assert [comparer.positions for comparer, _ in fitted] == [[0, 2], [1]]
    assert fitted[0][0].forms[0].gamma == pytest.approx(0.5)


def test_edit_distance():
    ((comparer, words),) = fit_comparers([EditDistance(normalised=False)], np.array(["kitten", "sitting"]))
    assert comparer.matrices(words, words, CPU).tolist() == [[[0, 3], [3, 0]]]


@pytest.mark.parametrize("dtype", [object, str])
def test_numbers_are_numbers_whatever_their_dtype(random, dtype):
    table = pd.DataFrame(random.normal(size=(30, 2))).add_prefix("x").assign(count=np.arange(30) % 17)
    loose = table.astype(dtype)
    np.testing.assert_allclose(Table().fit(loose).transform(loose), StandardScaler().fit_transform(table))
    loose.loc[3, "x1"] = "about 3"
    with pytest.raises(ValueError, match="'about 3' in the column 'x1' is not a plain number"):
        Table().fit(loose)
    assert not Table().fit(pd.DataFrame({"rooms": ["1", "1.5", "2", "studio"] * 3})).encoding.numeric


def test_standardising_some_columns_of_a_table_fills_their_gaps():
    table = pd.DataFrame({"a": [1, np.nan, 5, 3], "b": [2.0, 4, 4, 2], "c": list("wxyz")})
    wanted = StandardScaler().fit_transform(table[["a", "b"]].fillna(3))
    np.testing.assert_allclose(Standardised(["a", 1]).fit(table).transform(table), wanted)
