"""Comparison functions, as a user names them. Nothing here has seen data yet."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, ClassVar

from kernsift.compare.embeddings import Embedding, Raw
from kernsift.compute.forms import Form, Kind


@dataclass(frozen=True, kw_only=True)
class Function:
    name: str | None = None

    @property
    def label(self) -> str:
        """What tables and figures call it."""
        return self.name or repr(self)

    def __repr__(self) -> str:
        given = [(f.name, getattr(self, f.name)) for f in fields(self) if getattr(self, f.name) != f.default]
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in given)})"


@dataclass(frozen=True, kw_only=True, repr=False)
class VectorFunction(Function):
    """A form of the dot product p or the distance d between two vectors.

    The vectors are the features as given, or some `columns` of them, or what an `embedding` makes.
    """

    kind: ClassVar[Kind]
    embedding: Embedding | None = None
    columns: Sequence[int | str] | None = None

    @property
    def vectors(self) -> Embedding:
        if self.embedding is not None and self.columns is not None:
            raise ValueError("give a function either columns or an embedding; Standardised(columns) does both")
        return self.embedding or Raw(self.columns)  # type: ignore[arg-type]

    def form(self, variance: Callable[[], float]) -> Form:
        """`variance` gives the summed variance of the training vectors."""
        return Form(self.kind)


@dataclass(frozen=True, repr=False)
class ScaledFunction(VectorFunction):
    """With gamma="scale", gamma is `relative` over the summed variance (its root, for `Exponential`)."""

    gamma: float | str = "scale"
    _: KW_ONLY
    relative: float = 1.0

    def form(self, variance: Callable[[], float]) -> Form:
        if self.gamma == "scale":
            gamma = self.relative / (variance() or 1.0) ** (0.5 if self.kind == Kind.EXPONENTIAL else 1)
        elif isinstance(self.gamma, str):
            raise ValueError(f"gamma must be a number or 'scale', not {self.gamma!r}")
        else:
            gamma = float(self.gamma)
        return Form(self.kind, gamma, float(getattr(self, "coef0", 0)), float(getattr(self, "degree", 1)))


class Linear(VectorFunction):
    """p"""

    kind = Kind.LINEAR


class Distance(VectorFunction):
    """-d"""

    kind = Kind.DISTANCE


class SquaredDistance(VectorFunction):
    """-d^2"""

    kind = Kind.SQUARED_DISTANCE


class RBF(ScaledFunction):
    """exp(-gamma d^2)"""

    kind = Kind.RBF


class Exponential(ScaledFunction):
    """exp(-gamma d)"""

    kind = Kind.EXPONENTIAL


@dataclass(frozen=True, repr=False)
class Polynomial(ScaledFunction):
    """(gamma p + coef0) ** degree"""

    kind = Kind.POLYNOMIAL
    degree: int = 2
    coef0: float = 1.0


@dataclass(frozen=True, repr=False)
class InversePower(ScaledFunction):
    """(1 + gamma d^2) ** -degree"""

    kind = Kind.INVERSE_POWER
    degree: float = 1.0


@dataclass(frozen=True, repr=False)
class EditDistance(Function):
    """Levenshtein distance between strings, over the longer one's length unless `normalised` is off."""

    column: str | None = None
    normalised: bool = True


@dataclass(frozen=True, repr=False)
class Custom(Function):
    """`function(objects, stored)` returns a matrix with a row for each object and a column for each stored one.

    A bare callable in a list of functions means the same.
    """

    function: Callable[[Any, Any], Any]

    @property
    def label(self) -> str:
        return self.name or getattr(self.function, "__name__", type(self.function).__name__)


@dataclass(frozen=True, repr=False)
class Precomputed(Function):
    """One layer of a stack of shape (objects, training objects, functions)."""

    layer: int = 0

    @property
    def label(self) -> str:
        return self.name or f"matrix {self.layer}"


def as_functions(functions: Any) -> list[Function]:
    given = list(functions) if isinstance(functions, list | tuple) else [functions]
    if not given:
        raise ValueError("functions is empty")
    for function in given:
        if isinstance(function, type) or not (isinstance(function, Function) or callable(function)):
            raise ValueError(f"functions must be None, 'precomputed', or like [RBF(), my_callable]; got {function!r}")
    return [function if isinstance(function, Function) else Custom(function) for function in given]
