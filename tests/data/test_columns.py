"""What a column is found to hold, and the numbers that come of it."""

import datetime

import numpy as np
import pandas as pd
import pytest

from kernsift.compare import Table
from kernsift.compare.encoding import Encoding
from kernsift.data.columns.column import CellError
from kernsift.data.columns.inference import Hints, read_column
from kernsift.model.inputs import Inputs

MOMENTS = pd.to_datetime(["1999-12-31 23:05", "2024-02-29 00:30", "2007-03-04 12:00"])


def infer(cells, name="c", **hints):
    return read_column(name, pd.Series(cells), Hints(**hints))[0]


def numbers(cells, **hints):
    column = infer(cells, **hints)
    assert column.is_numeric
    return column.numbers(pd.Series(cells)).tolist()


def seconds(moments):
    return [moment.timestamp() for moment in moments]


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%Y/%m/%d", "%Y.%m.%d", "%-m/%-d/%y", "%d.%m.%y"),
        *(
            "%d-%b-%Y",
            "%d %B %Y",
            "%b %-d, %Y",
            "%B %dth %Y",
            "%d-%b-%y",
            "%d%b%Y",
            "%A, %d %B %Y",
            "%Y%m%d",
            "%Y-%b-%d",
        ),
    ],
)
def test_dates_in_the_usual_spellings(spelling):
    assert numbers([*MOMENTS.strftime(spelling)]) == seconds(MOMENTS.normalize())


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M", "%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M:%S.000", "%Y%m%dT%H%M%S"),
        *("%a %b %d %H:%M:%S +0000 %Y", "%a, %d %b %Y %H:%M:%S GMT", "%d/%b/%Y:%H:%M:%S", "%Y-%m-%d %H:%M:%S UTC"),
    ],
)
def test_times_in_the_usual_spellings(spelling):
    assert numbers([*MOMENTS.strftime(spelling)]) == seconds(MOMENTS)


@pytest.mark.parametrize("spelling", ["%Y-%m", "%m/%Y", "%b %Y", "%Y/%m", "%b-%y"])
def test_a_month_is_its_first_day(spelling):
    assert numbers([*MOMENTS.strftime(spelling)]) == seconds(MOMENTS.to_period("M").to_timestamp())


def test_offsets_are_applied():
    noon = seconds(pd.to_datetime(["2024-01-01 12:00"]))
    assert numbers(["2024-01-01T21:00:00+09:00", "2024-01-01T04:00:00-08:00"]) == noon * 2
    assert numbers(["2024-01-01 17:30 +0530", "1 Jan 2024 7:00 AM EST", "2024-01-01 12:00"]) == noon * 3
    assert numbers(pd.to_datetime(["2024-01-01 21:00"]).tz_localize("Asia/Tokyo")) == noon
    assert numbers([datetime.date(2024, 1, 1), datetime.date(2024, 1, 2)]) == [noon[0] - 43_200, noon[0] + 43_200]


def test_day_and_month_are_asked_for_where_they_could_swap():
    cells = ["01/01/2024", "01/02/2024", "03/04/2024"]
    with pytest.raises(CellError, match=r"'01/02/2024'.*--date-order"):
        infer(cells)
    assert numbers(cells, date_order="dmy")[1] == pd.Timestamp("2024-02-01").timestamp()
    trained = infer([*cells, "12/31/2024"])
    assert trained.numbers(pd.Series(["01/02/2024", "2024-01-02"])).tolist() == seconds(
        [pd.Timestamp("2024-01-02")] * 2
    )
    with pytest.raises(CellError, match=r"'31/12/2024'.*month first"):
        trained.numbers(pd.Series(["31/12/2024"]))


def test_a_date_gives_the_calendar_parts_that_vary():
    frame = pd.DataFrame({"at": MOMENTS.insert(3, pd.NaT), "on": MOMENTS.normalize().insert(3, "1950-06-01")})
    encoding = Encoding.fit(frame)
    found = pd.DataFrame(encoding.transform(frame).numbers, columns=[f"{n.name} {n.part}" for n in encoding.numeric])
    assert "on time of day" not in found
    np.testing.assert_array_equal(found["on month"], frame["on"].dt.month)
    np.testing.assert_array_equal(found["on weekday"], frame["on"].dt.day_of_week)
    np.testing.assert_allclose(found["at time of day"], [23 + 5 / 60, 0.5, 12, np.nan])


@pytest.mark.parametrize(
    ("cells", "wanted"),
    [
        (["70.5 kg", "80kg", "-1e2 kg"], [70.5, 80, -100]),
        (["$1,200.50", "-$3", "($4.25)", "$1,000"], [1200.5, -3, -4.25, 1000]),
        (["1.234,5 €", "2,25\xa0€"], [1234.5, 2.25]),
        (["12%", "7.5 %", "0"], [12, 7.5, 0]),
        (["1\xa0234,5", "\u22122,5"], [1234.5, -2.5]),
        (["900 sq ft", "1,250.5 sq ft"], [900, 1250.5]),
        (["21.5 °C", "3 °C"], [21.5, 3]),
        (["1,234,567", "1,000"], [1234567, 1000]),
        (["TRUE", "false", "True"], [1, 0, 1]),
        (["08:30", "1:02:03"], [30_600, 3723]),
    ],
)
def test_numbers_as_people_write_them(cells, wanted):
    assert numbers(cells) == wanted


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["70.5 kg", "80 kg", "154 lb"], "'154 lb'.*not a number of kg"),
        (["500", "20k", "30k"], "'500'"),
        (["1,234", "5,678"], "'1,234'.*--decimal"),
        (["1.5", "2.5", "<0.1"], "'<0.1'"),
        (["2024-01-31", "2024-02-28", "2024-02-31"], "'2024-02-31'.*not a date"),
        ([1.0, np.inf], "infinity"),
    ],
)
def test_a_cell_that_does_not_fit_is_named(cells, message):
    with pytest.raises(CellError, match=message):
        infer(cells)


@pytest.mark.parametrize(
    "codes",
    [
        ["AA", "Aa", "aa"],
        ["1_12", "11_2"],
        ["1-12", "11-2"],
        ["1/2", "3/4"],
        ["1.1", "1.2", "1.3", "1.10"],
        ["07", "7", "007"],
        ["1.2.10", "1.3.11"],
        ["0x1F", "0x2A"],
        ["2", "3", "4", "5more"],
        ["1st", "2nd", "3rd"],
        ["Jan", "Mar", "May"],
    ],
)
def test_codes_stay_apart(codes):
    (categories,) = Encoding.fit(pd.DataFrame({"c": codes * 3})).categories
    assert categories.values == sorted(codes)


def test_a_category_is_the_same_however_it_is_typed():
    train = pd.DataFrame({"c": pd.Categorical([1, 2, None] * 2), "town": ["Zoë", "Rome", "NA"] * 2})
    new = pd.DataFrame({"c": [2.0, np.nan, 3.0], "town": [" Zoe\u0308", None, "rome"]})
    assert Encoding.fit(train).transform(new).codes.tolist() == [[2, 2], [0, 0], [-1, -1]]


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("patient", np.arange(1, 301), "counter"),
        ("Zeile", np.random.default_rng(0).permutation(400)[:300] + 7000, "counter"),
        ("sampleID", np.random.default_rng(0).integers(10**9, size=300), "counter"),
        ("income", np.random.default_rng(0).integers(10**9, size=300), "number"),
        ("visits", np.random.default_rng(0).integers(300, size=300), "number"),
        ("x", np.linspace(0, 1, 300), "number"),
        ("code", [f"P{k:04}" for k in range(300)], "names"),
        ("card", [str(10**18 + k) for k in range(300)], "names"),
        ("case", [np.nan, *range(300)], "counter"),
        ("street", [f"{k} {word} Road, Leeds" for k in range(100) for word in ("Mill", "Park", "Hill")], "text"),
        ("note", [f"this is note {k}" for k in range(300)], "text"),
    ],
)
def test_what_only_counts_or_names_the_rows(name, values, kind):
    assert infer(values, name).kind == kind


def test_a_counter_along_which_the_labels_drift_may_be_time(random):
    wave, counter = np.sin(np.arange(300) / 20), np.arange(300)
    assert "may be a time" in infer(counter, "Tag", labels=wave).note
    assert infer(counter, "Tag", labels=np.sort(wave)).kind == "counter"
    assert infer(counter, "Tag", labels=random.permutation(wave)).kind == "counter"
    assert infer(counter, "Tag", labels=np.repeat(["c", "a", "b"], 100)).kind == "counter"


def test_a_data_frames_counter_is_set_aside_in_every_sample(random):
    frame = pd.DataFrame({"case": np.arange(5000), "x": random.normal(size=5000)})
    sample = Inputs.describe(frame).conform(frame.sample(30, random_state=0))
    with pytest.warns(UserWarning, match=r"set aside 'case'.*attrs\[\"keep\"\]"):
        assert Table().fit(sample).transform(frame[["x"]]).shape == (5000, 1)
    assert not frame.attrs
    assert Table(keep="case").fit(sample).transform(frame).shape == (5000, 2)
    sample.attrs["keep"] = ["case"]
    assert Table().fit(sample).transform(frame).shape == (5000, 2)
    assert Table().fit(frame[["case"]]).transform(frame).shape == (5000, 1)


@pytest.mark.parametrize(("alphabet", "letters"), [("ACGT", 6), ("acgu", 6), ("ACDEFGHIKLMNPQRSTVWY", 3)])
def test_sequences_are_compared_by_their_k_mers(random, alphabet, letters):
    frame = pd.DataFrame({"s": ["".join(random.choice(list(alphabet), 40)) for _ in range(30)]})
    (text,) = Encoding.fit(frame).texts
    assert frame["s"][0][:letters].lower() in text.terms
