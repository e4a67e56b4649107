import datetime
import decimal
import json
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from adbench.errors import InputError
from adbench.problem.datafiles import read

TABLE = pd.DataFrame({"site": ["a", "b", "a"], "n": [1, 2, 3], "y": [1.234, 2.345, 1e-20]})
ROWS = [list(TABLE), *TABLE.to_numpy().tolist()]


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "obs.xlsx")
        return tmp_path / "obs.xlsx"

    return save


@pytest.fixture
def load_json(tmp_path):
    def load(text, encoding="utf-8", **options):
        (tmp_path / "obs.json").write_text(text, encoding)
        return read(tmp_path / "obs.json", **options)

    return load


def test_a_sheet_is_found_among_notes_titles_and_margins(workbook):
    rows = [["Trial 7"], [], *[[None, *row] for row in ROWS], [None, "Total", 6, 3.579], [], [None, "Draft"]]
    loaded = read(workbook(Notes=[["Read me"], ["Version", 2]], Results=rows))
    pd.testing.assert_frame_equal(loaded.data, TABLE)
    assert "Read the sheet 'Results'" in loaded.notes[0]


def test_two_tables_need_a_choice(workbook):
    path = workbook(Spring=ROWS, Autumn=ROWS[:3])
    with pytest.raises(InputError, match=r"'Spring', 'Autumn'.*--sheet"):
        read(path)
    assert len(read(path, sheet="Autumn").data) == 2
    with pytest.raises(InputError, match=r"no sheet 'Winter'.*'Spring'"):
        read(path, sheet="Winter")


def test_stored_numbers_ignore_the_decimal_mark_of_typed_ones(workbook):
    data = read(workbook(A=[["x", "y"], [1.234, "2,5"], ["3,5", 1.234]])).data
    assert data.to_dict("list") == {"x": [1.234, 3.5], "y": [2.5, 1.234]}


def test_dates_truth_values_and_unsaved_formulas(workbook):
    day = datetime.datetime(2024, 2, 1)
    loaded = read(workbook(A=[["day", "ok", "y", "z"], [day, True, 1, 1.5], [day, False, "=C2*2", day]]))
    assert loaded.data.day.tolist() == [day, day]
    assert loaded.data.ok.tolist() == [True, False]
    notes = "\n".join(loaded.notes)
    assert "formula in cell C3" in notes and "'y' has 1 missing value" in notes and "row 3 is a date" in notes


def test_a_wrong_recorded_size_does_not_cut_the_sheet(workbook, tmp_path):
    with zipfile.ZipFile(workbook(A=ROWS)) as source, zipfile.ZipFile(tmp_path / "cut.xlsx", "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"A1:C4", b"A1:B2"))
    pd.testing.assert_frame_equal(read(tmp_path / "cut.xlsx").data, TABLE)


def test_parquet_gives_numpy_types_and_reports_gaps(tmp_path):
    columns = {"n": pd.array([1, None, 3], "Int64"), "k": pd.array([1, 2, 3], "Int64")}
    columns |= {"cost ": [decimal.Decimal("1.50"), None, decimal.Decimal(2)], "ok": [True, None, False]}
    pd.DataFrame(columns, index=pd.Index([7, 8, 9], name="id")).to_parquet(tmp_path / "obs.parquet")
    loaded = read(tmp_path / "obs.parquet")
    expected = {
        "id": [7, 8, 9],
        "n": [1, np.nan, 3],
        "k": [1, 2, 3],
        "cost": [1.5, np.nan, 2],
        "ok": [1, np.nan, 0],
    }
    pd.testing.assert_frame_equal(loaded.data, pd.DataFrame(expected))
    assert loaded.notes[0] == "obs.parquet: Column 'n' has 1 missing value, kept as NaN: row 2."


@pytest.mark.parametrize("form", ["text", "list", "fixed width", "shared starts"])
def test_a_small_parquet_file_that_unpacks_past_the_limit(tmp_path, monkeypatch, form):
    rows = 3000 if form == "shared starts" else 100_000
    if form == "shared starts":  # which takes its unpacked size to write
        monkeypatch.setattr("adbench.problem.datafiles.reading.MOST_BYTES", 20_000_000)
    text = pa.array([b"a" * 30_000], pa.binary(30_000) if form == "fixed width" else pa.string())
    column = pa.DictionaryArray.from_arrays(np.zeros(rows, "int32"), text)
    options = {"store_schema": False, "compression": "zstd", "write_statistics": False}
    if form == "list":
        column = pa.ListArray.from_arrays([0, rows], column)
    elif form == "fixed width":
        monkeypatch.setattr("adbench.problem.datafiles.reading.MOST_BYTES", 20_000_000)
        column = column[:3000].dictionary_decode()
    elif form == "shared starts":
        column = column.dictionary_decode()
        options |= {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
    pq.write_table(pa.table({"note": column}), tmp_path / "obs.parquet", **options)
    assert (tmp_path / "obs.parquet").stat().st_size < 5000
    with pytest.raises(InputError, match="Unpacked, it is over the limit"):
        read(tmp_path / "obs.parquet")


def test_parquet_with_lists_and_categories_is_measured_and_read(tmp_path):
    frame = TABLE.assign(
        site=TABLE.site.astype("category"), tags=[["a"], [], ["b", "c"]], more=[{"k": "v"}] * 3
    )
    frame.to_parquet(tmp_path / "obs.parquet")
    data = read(tmp_path / "obs.parquet").data
    assert (list(data.site), list(data.tags[2]), data.more[0]) == (["a", "b", "a"], ["b", "c"], {"k": "v"})


def test_a_small_workbook_that_unpacks_past_the_limit(workbook, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="the cell XFD1 lies so far to the right"):
        read(workbook(A=[{"A": 1, "XFD": 2}] * 200))
    with zipfile.ZipFile(workbook(A=ROWS)) as source, zipfile.ZipFile(tmp_path / "far.xlsx", "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b'<row r="4"', b'<row r="2000000000"'))
    with pytest.raises(InputError, match="below row 1,048,576"):
        read(tmp_path / "far.xlsx")
    monkeypatch.setattr("adbench.problem.datafiles.reading.MOST_BYTES", 1_000_000)
    with pytest.raises(InputError, match="Unpacked"):
        read(workbook(A=[["a" * 30_000]] * 50))


def test_npz_gives_arrays_and_scalars(tmp_path):
    np.savez_compressed(tmp_path / "obs.npz", N=2, X=[[1.0, np.nan], [3.0, 4.0]])
    loaded = read(tmp_path / "obs.npz")
    assert type(loaded.data["N"]) is int
    np.testing.assert_array_equal(loaded.data["X"], [[1.0, np.nan], [3.0, 4.0]])
    assert loaded.notes == ["obs.npz: 'X' has 1 missing value, kept as NaN: element [0,1]."]


def test_npz_with_a_pickle_is_refused(tmp_path):
    np.savez(tmp_path / "obs.npz", y=np.array([{"a": 1}], dtype=object))
    with pytest.raises(InputError, match="'y' holds pickled objects"):
        read(tmp_path / "obs.npz")


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "npz"])
def test_content_decides_the_format_and_damage_is_named(tmp_path, suffix):
    path = tmp_path / f"obs.{suffix}"
    savers = {
        "xlsx": lambda: TABLE.to_excel(path, index=False),
        "parquet": lambda: TABLE.to_parquet(path),
        "npz": lambda: np.savez(path, y=TABLE.y),
    }
    savers[suffix]()
    (tmp_path / "misnamed.csv").write_bytes(path.read_bytes())
    assert list(read(tmp_path / "misnamed.csv").data["y"]) == list(TABLE.y)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="damaged or cut short"):
        read(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_stan_json_keeps_its_types(load_json, encoding):
    text = '{"N": 2, "s": 2.0, "g": [1, 2], "X": [[1, 2.5], [4, 5]], "ok": [true], "e": [], "f": "none"}'
    loaded = load_json(text, encoding)
    data = loaded.data
    assert (type(data["N"]), type(data["s"]), data["f"]) == (int, float, "none")
    assert [data[key].dtype for key in ("g", "X", "ok", "e")] == [np.int64, float, bool, np.int64]
    assert data["X"][data["e"]].sum() == 0
    assert data["X"].tolist() == [[1, 2.5], [4, 5]]
    assert loaded.notes == []


def test_json_spellings_of_missing_and_infinite(load_json):
    loaded = load_json(
        '{"y": ["NaN", NaN, null, "NA", "Inf", "-inf", "+Infinity", -Infinity, 1], "top": "Inf"}'
    )
    np.testing.assert_array_equal(loaded.data["y"], [np.nan] * 4 + [np.inf, -np.inf, np.inf, -np.inf, 1])
    assert loaded.data["top"] == np.inf
    assert loaded.notes == [
        "obs.json: 'y' has 4 missing values, kept as NaN: elements [0], [1], [2] and 1 more."
    ]


def test_json_ragged_rows_records_and_quoted_numbers(load_json):
    loaded = load_json('{"groups": [[1, 2], [3.5]], "n": ["1", "2"], "zip": ["01", "02"]}')
    assert [group.tolist() for group in loaded.data["groups"]] == [[1, 2], [3.5]]
    assert loaded.data["n"].tolist() == [1, 2] and loaded.data["zip"].tolist() == ["01", "02"]
    assert "rows of 1 to 2 values" in loaded.notes[0]
    pd.testing.assert_frame_equal(load_json(json.dumps(TABLE.to_dict("records"))).data, TABLE)
    assert np.isnan(load_json('{"y": [1, -999]}', missing=["-999"]).data["y"][1])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"y": [1, 2],\n}', "line [12], column"),
        ('{"y": 1, "y": 2}', "'y' is given twice"),
        ('{"X": [[1, 2], [3, "4,5"]]}', r"X\[1,1\] is '4,5', among numbers"),
        ('{"y": [1, [2]]}', "mixes lists with single values"),
        ('{"y": [100000000000000000000]}', "beyond 64 bits"),
        ("[1, 2]", "must be an object"),
        ('{"y": ' + "[" * 50 + "1" + "]" * 50 + "}", "nested"),
        ("[" * 100_000, "nested"),
    ],
    ids=range(8),
)
def test_json_refusals(load_json, text, message):
    with pytest.raises(InputError, match=message):
        load_json(text)


def test_real_stan_files_match_a_plain_reading(shared):
    paths = list((shared / "posteriordb" / "data").glob("*.json"))
    assert paths
    for path in paths:
        data = read(path).data
        for key, value in json.loads(path.read_text()).items():
            np.testing.assert_array_equal(data[key], value, strict=True)
