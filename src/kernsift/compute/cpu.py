"""The NumPy back end: a matrix product and an element-wise map, tile by tile, on threads."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from kernsift.compute.arrays import Array, spans
from kernsift.compute.backend import Respond, Term
from kernsift.compute.forms import Form, Kind
from kernsift.compute.points import Points
from kernsift.compute.threads import map_threads
from kernsift.compute.tiles import STRIP_BYTES, add_rbf_sums, apply_form, sparse_products, square_distances_to_box

TILE = 448  # whole strips, and not a power of two, whose strides collide in the cache
THREADS_ABOVE = 5e7  # multiplications; below, starting threads costs more than they save
MIRROR_ABOVE = 60  # multiplications a comparison; below, computing it twice beats transposing
IN_PLACE_UP_TO = 100  # multiplications a comparison; up to this, copying tiles costs more than they save
RENUMBER_ABOVE = 1 << 21  # columns; the sparse product keeps a table this long, so wider tiles are renumbered


class NumpyBackend:
    name = "cpu"

    # The Newton steps alternate these two with SciPy's Cholesky. NumPy and SciPy each bring a BLAS with its
    # own threads, and the two pools slow each other, so these use SciPy's.
    def product(self, left: Array, right: Array) -> Array:
        from scipy.linalg.blas import get_blas_funcs

        if not left.size or not right.size:
            return np.zeros((len(left), len(right)), left.dtype)
        return get_blas_funcs("gemm", (left, right))(1.0, right.T, left.T, trans_a=True).T

    def gram(self, vectors: Array, weights: Array) -> Array:
        from scipy.linalg.blas import dsyrk

        if not vectors.size:
            return np.zeros((len(vectors), len(vectors)))
        scaled = vectors * np.sqrt(weights)
        return (dsyrk(1.0, scaled) if scaled.flags.f_contiguous else dsyrk(1.0, scaled.T, trans=True)).T

    def compare(self, forms: Sequence[Form], rows: Points, objects: Points) -> Array:
        out = np.empty((len(forms), len(rows), len(objects)), rows.dtype)
        mirror = rows is objects and rows.cost > MIRROR_ABOVE

        def fill_tiles(span: slice) -> None:
            for part in spans(span.stop if mirror else len(objects), TILE):
                for matrix, tile in zip(out, _tiles(forms, rows, span, objects, part), strict=True):
                    matrix[span, part] = tile
                    if mirror and part != span:
                        matrix[part, span] = tile.T

        def fill_in_place(span: slice) -> None:
            products = np.matmul(rows.values[span], objects.values.T, out=out[-1, span])
            for form, matrix in zip(forms, out, strict=True):
                settings = _settings(form, rows.dtype)
                apply_form(
                    products, rows.terms(form)[span], objects.terms(form), int(form.kind), settings, matrix[span]
                )

        if rows.cost <= IN_PLACE_UP_TO and not sparse.issparse(rows.values) and out.size:
            fill, height = fill_in_place, max(TILE // 4, TILE * TILE // len(objects))
        else:
            fill, height = fill_tiles, TILE
        list(map_threads(fill, spans(len(rows), height), _most_threads(rows, objects)))
        return out

    def apply(self, term: Term) -> Array:
        forms, rows, objects, weights, reach = term
        out = np.zeros((len(rows), weights.shape[2]))
        weights = weights.astype(rows.dtype)

        def fill(span: slice) -> None:
            if reach < np.inf and not sparse.issparse(rows.values):
                near = np.flatnonzero(square_distances_to_box(rows.values[span], objects.values) < reach)
                _add_products(forms, rows, span, objects[near], weights[:, near], out[span])
            else:
                _add_products(forms, rows, span, objects, weights, out[span])

        list(map_threads(fill, spans(len(rows), TILE), _most_threads(rows, objects)))
        return out

    def round_trip(self, terms: Sequence[Term], respond: Respond) -> list[Array]:
        weights = [term.weights.astype(term.rows.dtype) for term in terms]
        totals = [np.zeros(term.weights.shape) for term in terms]

        def visit(span: slice) -> list[tuple[Array, Array]]:
            kept = [
                (tile, factors[form, part], total[form, part])
                for term, factors, total in zip(terms, weights, totals, strict=True)
                for part in spans(len(term.objects), 4 * TILE)
                for form, tile in enumerate(_tiles(term.forms, term.rows, span, term.objects, part))
            ]
            scores = np.zeros((span.stop - span.start, weights[0].shape[2]))
            for tile, factor, _ in kept:
                scores += tile @ factor
            response = respond(span, scores)
            return [(total, tile.T @ response.astype(tile.dtype)) for tile, _, total in kept]

        for shares in map_threads(visit, spans(len(terms[0].rows), TILE)):
            for total, share in shares:
                total += share
        return totals


def _most_threads(rows: Points, objects: Points) -> int | None:
    return None if len(rows) * len(objects) * objects.cost > THREADS_ABOVE else 1


def _add_products(
    forms: Sequence[Form], rows: Points, span: slice, objects: Points, weights: Array, out: Array
) -> None:
    """Add the comparisons of a span of rows, times the weights, to `out`."""
    one_rbf = [form.kind for form in forms] == [Kind.RBF] and weights.shape[2] == 1  # as in most SVMs
    width = TILE if len(rows) > TILE / 8 else 8 * TILE  # with few rows, the time goes to starting tiles
    for part in spans(len(objects), width):
        if one_rbf:
            products, settings = _products(rows, span, objects, part), _settings(forms[0], rows.dtype)
            add_rbf_sums(products, rows.norms[span], objects.norms[part], settings, weights[0, part].ravel(), out[:, 0])
        else:
            for factors, tile in zip(weights, _tiles(forms, rows, span, objects, part), strict=True):
                out += tile @ factors[part]


def _tiles(forms: Sequence[Form], rows: Points, span: slice, objects: Points, part: slice) -> Iterator[Array]:
    """Each form's comparisons of a span of rows with a part of the objects, from one product."""
    products = _products(rows, span, objects, part)
    count = part.stop - part.start
    padding = products.shape[1] - count
    for number, form in enumerate(forms, 1):
        out = products if number == len(forms) else np.empty_like(products)
        column_terms = objects.terms(form)[part]
        if padding:
            column_terms = np.append(column_terms, np.zeros(padding, rows.dtype))
        apply_form(products, rows.terms(form)[span], column_terms, int(form.kind), _settings(form, rows.dtype), out)
        yield out[:, :count]


def _products(rows: Points, span: slice, objects: Points, part: slice) -> Array:
    """The dot products of a tile. Those of sparse points have spare columns, which fill their last strip."""
    if not sparse.issparse(rows.values):
        return rows.values[span] @ objects.values[part].T
    count = part.stop - part.start
    padding = -count % (STRIP_BYTES // rows.dtype.itemsize)
    products = np.empty((span.stop - span.start, count + padding), rows.dtype)
    left, right, width = _csr(rows, span), _csr(objects, part), rows.values.shape[1]
    if width > RENUMBER_ABOVE:
        used, numbers = np.unique(np.append(left[1], right[1]), return_inverse=True)
        left[1], right[1] = np.split(numbers, [len(left[1])])
        width = len(used)
    sparse_products(*left, *right, width, products)
    return products


def _settings(form: Form, dtype: np.dtype) -> Array:
    return np.array([form.gamma, form.coef0, form.degree, 4 * np.finfo(dtype).eps], dtype)


def _csr(points: Points, span: slice) -> list[Array]:
    starts = points.values.indptr[span.start : span.stop + 1]
    entries = slice(starts[0], starts[-1])
    return [points.values.data[entries], points.values.indices[entries], starts - starts[0]]


CPU = NumpyBackend()
