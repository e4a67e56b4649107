import csv
import io
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adbench.reports import csvfile, jsonform
from adbench.tables.columns import COLUMNS
from tests.reports import samples


def cells(name, frame):
    return list(csv.DictReader(io.StringIO(csvfile.table_text(name, frame), newline="")))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.floats(), min_size=1, max_size=8))
def test_floats_come_back_exactly(values):
    rows = cells("points", samples.frame("points", [{"value": value} for value in values]))
    np.testing.assert_array_equal([float(row["value"]) for row in rows], values)


def test_not_measured_differs_from_a_computed_nan():
    summary = samples.frame("summary", [samples.row("a", verdict="wrong", max_error=np.inf, line=7)])
    checks = samples.frame("checks", [samples.check("a", "x0", np.nan, -np.inf)])
    (row,), (check,) = cells("summary", summary), cells("checks", checks)
    assert (row["seconds"], row["max_error"], row["line"]) == ("", "Infinity", "7")
    assert (check["result"], check["reference"]) == ("NaN", "-Infinity")
    (row,), (check,) = jsonform.records("summary", summary), jsonform.records("checks", checks)
    assert (row["seconds"], row["max_error"], row["line"], row["isolated"]) == (None, "Infinity", 7, False)
    assert (check["result"], check["reference"]) == ("NaN", "-Infinity")


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "  =1", "\n=1", "＝1"])
def test_text_is_no_formula_and_negative_numbers_stay_numbers(text):
    (row,) = cells("points", samples.frame("points", [{"component": text, "value": -1.5}]))
    assert row["component"].startswith("'")
    assert row["component"].replace("'", "") == text
    assert row["value"] == "-1.5"


def test_no_formula_starts_after_another_locales_separator():
    (row,) = cells("points", samples.frame("points", [{"component": "a;=1+1"}]))
    assert row["component"] == "a;'=1+1"


def test_ordinary_text_is_untouched():
    text = 'x[1,2] is "odd"; -1 is not,\nand µ - 模型'
    assert cells("points", samples.frame("points", [{"status": text}]))[0]["status"] == text


@pytest.mark.parametrize("name", COLUMNS)
def test_an_empty_table_keeps_its_header(name):
    assert csvfile.table_text(name, samples.frame(name, [])).strip().split(",") == list(COLUMNS[name])


def test_the_document_is_strict_json():
    result = samples.mixed(problem=samples.HOSTILE + "\udcff", settings={"a": np.int64(3), "b": (np.inf,)})
    text = jsonform.dumps(jsonform.document(result))
    document = json.loads(text, parse_constant=pytest.fail)
    assert list(document) == ["run", "summary", "checks"]
    assert document["run"]["settings"] == {"a": 3, "b": ["Infinity"]}
    assert document["run"]["problem"].encode().endswith(b"\\udcff")
    assert "\x1b" not in text
