"""The sections of a config that describe data and comparison functions."""

from typing import Annotated, Any, Literal

from pydantic import Field

from kernsift.config.values import (
    Count,
    File,
    Listed,
    Number,
    Section,
    Whole,
    one_of,
    setting,
    word_or,
    words_or_number,
)
from kernsift.data.catalogue import CATALOGUE

Width: Any = words_or_number("scale", gt=0)


class Files(Section):
    """Your own data."""

    train: Annotated[list[File], Listed, Field(min_length=1)] = setting(..., "The file; for matrices, one or more.")
    test: Annotated[list[File], Listed] = setting([], "Test data of the same form. Without it, rows are held out.")
    test_rows: Count | None = setting(None, "Use this many rows at the end of `train` as the test data.")
    format: Literal["auto", "libsvm", "table", "chains", "sequences", "matrices"] = setting(
        "auto", "`auto` goes by the file's ending, or else by its content."
    )
    task: Literal["auto", "classification", "regression"] = setting(
        "auto", "`auto` is regression if the labels are many numbers."
    )
    label: str | None = setting(None, "Tables: the label column.")
    group: str | None = setting(None, "Tables: rows with one value here stay on one side of a split.")
    identifier: str | None = setting(None, "Tables: the column that names rows in explanations.")
    categorical: Annotated[list[str], Listed] = setting(
        [], "Tables: columns that are categories though they look like numbers."
    )
    text: Annotated[list[str], Listed] = setting([], "Tables: columns of free text.")
    features: list[str] | None = setting(None, "Tables: the columns to use; by default all the others.")
    keep: Annotated[list[str], Listed] = setting([], "Tables: columns to use though they only count the rows.")
    date_order: Literal["dmy", "mdy", "ymd"] | None = setting(None, "Tables: the order of day, month and year.")
    sheet: str | None = setting(None, "Workbooks: the sheet to read.")
    label_case: Literal["check", "keep", "ignore"] = setting(
        "check", "Whether labels that differ only in case are an error, distinct or one."
    )
    delimiter: str | None = setting(None, "Tables: the separator, if it is not found.")
    quote: str | None = setting(None, "Tables: the quotation mark; empty for none.")
    decimal: Literal[".", ","] | None = setting(
        None, "Tables: the decimal mark. Beside semicolons a comma is understood."
    )
    skip: Annotated[Whole, Field(ge=0)] | None = setting(None, "Tables: lines above the header, if they are not found.")
    header: bool | None = setting(None, "Tables: whether there is a header, if that is not found.")
    encoding: str = setting("utf-8", "Tables: the text encoding, such as `cp1252` or `utf-16`.")
    zero_based: bool | None = setting(None, "libsvm: whether indices start at 0; by default, if `train` uses index 0.")
    states: Literal[2, 3] = setting(2, "Chains: 2 for strand against the rest, or 3 for helix, strand and coil.")
    labels: File | None = setting(None, "Chains: FASTA of the structure states. Matrices: a label a line.")
    test_labels: File | None = setting(None, "The same for `test`.")


class FunctionSettings(Section):
    """A comparison function."""

    form: Literal[
        "linear", "polynomial", "rbf", "distance", "squared_distance", "exponential", "inverse_power", "cosine", "edit"
    ] = setting(..., "`cosine` is of TF-IDF vectors, and `edit` is Levenshtein distance; both take one column of text.")
    name: str | None = setting(None, "What tables and figures call it.")
    columns: Annotated[list[int | str], Listed] | None = setting(None, "Names, or positions from 0; by default all.")
    standardise: bool = setting(True, "Whether features are scaled first.")
    gamma: Width = setting("scale", "`scale` is one over the summed variance.")
    degree: Annotated[Number, Field(ge=0)] | None = setting(None, "Of `polynomial` (2) and `inverse_power` (1).")


Reference = Annotated[str, Field(pattern=r"^[\w.]+:[\w.]+$")]
OneFunction: Any = word_or(Reference, FunctionSettings)
Functions: Any = word_or(
    Literal["auto", "protein", "blosum", "thesis"],
    Annotated[list[OneFunction], Field(min_length=1)],
)
Data: Any = word_or(Annotated[str, one_of(CATALOGUE)], Files)
ABOUT_FUNCTIONS = "`auto`, `protein`, `blosum`, `thesis`, or a list of functions and `module:function` names."
