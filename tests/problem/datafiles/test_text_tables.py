import io

import numpy as np
import pandas as pd
import pytest

from adbench.errors import InputError
from adbench.problem.datafiles import read

CLEAN = "site,dose,y\nZürich,0.5,-1.25\nBern,1234.5,3\nZürich,2,0.125\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
HEADER, BODY = CLEAN.split("\n", 1)
NAN = np.nan


@pytest.fixture
def load(tmp_path):
    def load(content, name="obs.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read(path, **options)

    return load


SAME_TABLE = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows": CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "DOS": CLEAN + "\x1a",
    "doubled carriage returns": CLEAN.replace("\n", "\r\r\n"),
    "decomposed accent": CLEAN.replace("ü", "u\u0308", 1),
    "decimal commas": GERMAN,
    "quoted decimal commas": 'site,dose,y\nZürich,"0,5","-1,25"\nBern,"1234,5",3\nZürich,2,"0,125"\n',
    "thousands points": GERMAN.replace("1234", "1.234"),
    "thousands spaces": GERMAN.replace("1234", "1\u202f234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "typographic minus": CLEAN.replace("-", "−"),
    "accountants' minus": CLEAN.replace("-1.25", "(1.25)"),
    "final minus": CLEAN.replace("-1.25", "1.25-"),
    "currency": CLEAN.replace("-1.25", "-$1.25").replace(",3", ",$3"),
    "full-width digits": CLEAN.replace("0.5", "０．５"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "padding": CLEAN.replace(",", " , ").replace("\n", "\xa0\n"),
    "separator hint": "sep=;\n" + GERMAN,
    "final separator": CLEAN.replace("\n", ",\n"),
    "final separator on data only": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "final separator on names only": HEADER + ",\n" + BODY,
    "title": "Trial 7\n\n" + CLEAN,
    "title with commas": "Trial 7, spring, final\nBasel, 2024\n" + GERMAN,
    "title as wide as the table": "Doses, sites, outcomes\n\n" + CLEAN,
    "title with a quote": 'Results for 5" pipes\n' + CLEAN,
    "padded title": "Trial 7,,\n,,\n" + CLEAN,
    "long preamble": "# a remark\n" * 400 + CLEAN,
    "metadata": "Exported,2024-04-27\nRows,3\n" + CLEAN,
    "names in a comment": "# " + CLEAN,
    "names in a comment, with spaces": "# " + CLEAN.replace(",", " "),
    "group names": "Where,Measured,\n" + CLEAN,
    "units": HEADER + "\n,mg,(score)\n" + BODY,
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "comment among the rows": CLEAN.replace("Bern", "# second day\nBern"),
    "repeated names": CLEAN.replace("Bern", HEADER + "\nBern"),
    "repeated title": ("TABLE NO.  1\n" + CLEAN.replace("Bern", f"TABLE NO.  2\n{HEADER}\nBern")).replace(
        ",", " "
    ),
    "repeated title alone": "Page,no.,1\n" + HEADER + "\n" + BODY.replace("Bern", "Page,no.,2\nBern"),
    "another title": "Spring trial\n" + CLEAN.replace("Bern", f"Autumn trial\n{HEADER}\nBern"),
    "repeated units": f"{HEADER}\n,mg,kg\n" + BODY.replace("Bern", f"{HEADER}\n,mg,kg\nBern"),
    "total": CLEAN + "Total,1237,1.875\n",
    "total first": HEADER + "\nTotal,1237,1.875\n" + BODY,
    "total and mean": CLEAN + "Sum,1237,1.875\nMean,412.3,0.625\n",
    "total and footnote": CLEAN + "Total,1237,1.875\n\nSource: laboratory\n",
    "footnote with commas": CLEAN + "\nSource: laboratory, 2024\n",
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_saved_forms_give_the_clean_table(load, form):
    pd.testing.assert_frame_equal(load(SAME_TABLE[form]).data, pd.read_csv(io.StringIO(CLEAN)))


def test_a_cell_may_be_long(load):
    assert load(f'note,y\n"{"a" * 200_000}",1\nb,2\n').data["note"].str.len().tolist() == [200_000, 1]


def test_a_clean_file_has_no_notes(load):
    assert load(CLEAN).notes == []


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("y\n1,5\n-2,25\n", {}, {"y": [1.5, -2.25]}),
        ("y\n1,5\n2\n3\n", {}, {"y": [1.5, 2.0, 3.0]}),
        ("Weekly results\nbody weight\n\n1.5\n2\n", {"header_line": 2}, {"body weight": [1.5, 2.0]}),
        ("Weekly results\ny\n1.5\n\n2\n\n", {}, {"y": [1.5, 2.0]}),
        ("Report 2024\nExported 2024-01-02\ny\n1.5\n2\n", {}, {"y": [1.5, 2.0]}),
        ("y\n1\n2\n  \n", {}, {"y": [1, 2]}),
        ('y\n1\n""\n2\n', {}, {"y": [1, NAN, 2]}),
        ("x,y\n1,5\n2,25\n", {}, {"x": [1, 2], "y": [5, 25]}),
        ("Title\nx,y\n1,5\n2,25\n", {}, {"x": [1, 2], "y": [5, 25]}),
        ("Title, final\nx,y\n1,5\n2,25\n", {"header_line": 2}, {"x": [1, 2], "y": [5, 25]}),
        ("x,y\n1.234,2.500\n", {}, {"x": [1.234], "y": [2.5]}),
        ("x\ty\n1.234\t2.500\n", {}, {"x": [1.234], "y": [2.5]}),
        ("x;y\n1.234;2,5\n", {}, {"x": [1234], "y": [2.5]}),
        ("x;y\n1.234;2.5\n", {}, {"x": [1.234], "y": [2.5]}),
        ("x;y\n1,234;2\n", {"decimal": ","}, {"x": [1.234], "y": [2]}),
        ("x;y\n1,234;2\n", {"decimal": "."}, {"x": [1234], "y": [2]}),
        ("size, cm;y\n1,5;2\n2,5;3\n", {}, {"size, cm": [1.5, 2.5], "y": [2, 3]}),
        ("id,tags\n1,a;b\n2,c;d\n", {}, {"id": [1, 2], "tags": ["a;b", "c;d"]}),
        ('id,tags\n1,"10;20;30"\n2,"40;50;60"\n', {}, {"id": [1, 2], "tags": ["10;20;30", "40;50;60"]}),
        ('id,note\n1,"a\nb"\n2,5" pipe\n', {}, {"id": [1, 2], "note": ["a\nb", '5" pipe']}),
        ("1,2\n3,4\n", {"header_line": 0}, {0: [1, 3], 1: [2, 4]}),
        ("site,2020\na,4\n", {"header_line": 1}, {"site": ["a"], "2020": [4]}),
        ("id,2020,2021\n1,4,5\n2,6,7\n", {}, {"id": [1, 2], "2020": [4, 6], "2021": [5, 7]}),
        (",y\n0,1.5\n1,2.5\n", {}, {"Unnamed: 0": [0, 1], "y": [1.5, 2.5]}),
        ('"x" "y"\n"1" 5 6\n"2" 7 8\n', {}, {"Unnamed: 0": [1, 2], "x": [5, 7], "y": [6, 8]}),
        ("g,y\na,NA\nb,\nc,2\n", {}, {"g": ["a", "b", "c"], "y": [NAN, NAN, 2]}),
        ("x,y\nNA,NA\n1,2\n", {}, {"x": [NAN, 1], "y": [NAN, 2]}),
        ("x,y\n1,2\n-,-\n.,#DIV/0!\n", {}, {"x": [1, NAN], "y": [2, NAN]}),
        ("x,y\n1,2\n3,\n", {}, {"x": [1, 3], "y": [2, NAN]}),
        ("g,y\na,1\nb,\n", {}, {"g": ["a", "b"], "y": [1, NAN]}),
        ("x,y\n-999.0,2\n1,<LOD\n3,4\n", {"missing": ["-999", "<LOD"]}, {"x": [NAN, 1, 3], "y": [2, NAN, 4]}),
        ("drug,y\nNone,1\nA,2\n", {}, {"drug": ["None", "A"], "y": [1, 2]}),
        ("colour,y\n#ff0000,1\n#00ff00,2\n", {}, {"colour": ["#ff0000", "#00ff00"], "y": [1, 2]}),
        ("kind,y\ntotal,1\npart,2\ntotal,3\n", {}, {"kind": ["total", "part", "total"], "y": [1, 2, 3]}),
        ("grade,y\ngood,1\naverage,5\n", {}, {"grade": ["good", "average"], "y": [1, 5]}),
        ("total,mean\n1,2\n", {}, {"total": [1], "mean": [2]}),
        ("a,b\nTRUE,true\nFALSE,\n", {}, {"a": [True, False], "b": [1, NAN]}),
        ("a,b\nx,y\nz,w\n", {}, {"a": ["x", "z"], "b": ["y", "w"]}),
        ("a,b\n+1,-Inf\n9007199254740993,1E-3\n", {}, {"a": [1, 2**53 + 1], "b": [-np.inf, 0.001]}),
        (
            "TABLE NO.  1\n ID TIME DV\n 1 0 5.5\n 1 1 6\nTABLE NO.  1\n ID TIME DV\n 2 0 7\n",
            {},
            {"ID": [1, 1, 2], "TIME": [0, 1, 0], "DV": [5.5, 6, 7]},
        ),
        ("Trial\ng,y\na,1\nb,\ng,y\nc,2\n", {}, {"g": ["a", "b", "c"], "y": [1, NAN, 2]}),
        ("N = 2\nx,y\n1,2\n3,4\n", {}, {"x": [1, 3], "y": [2, 4]}),
        ("a,b\n10²,1\n3,2\n", {}, {"a": ["10²", "3"], "b": [1, 2]}),
        (
            "город,y\nМосква,1\nНовосибирск,2\n".encode("utf-16"),
            {"encoding": "utf-16"},
            {"город": ["Москва", "Новосибирск"], "y": [1, 2]},
        ),
        ("Łódź,y\n1,2\n".encode("cp1250"), {"encoding": "cp1250"}, {"Łódź": [1], "y": [2]}),
    ],
)
def test_close_calls(load, content, options, expected):
    pd.testing.assert_frame_equal(load(content, **options).data, pd.DataFrame(expected), check_exact=True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x;y\n1,234;2\n", "'1,234' on line 2, which may mean 1.234 or 1234.*--decimal"),
        ("x;y\n1.234;2\n", "may mean 1.234 or 1234"),
        ('x,y\n"1,234",2\n', "may mean 1.234 or 1234"),
        ("x\ty\n15\t1\n1.200\t2\n", "may mean 1.2 or 1200"),
        ("x;y\n1,5;1\n2.5;2\n", "mixes decimal marks: '2.5' on line 3 and '1,5' on line 2"),
        ("1,2\n3,4\n", "may be data or the column names"),
        ("1.5\n2.5\n", "may be data or the column names"),
        ("a,b\nc,d\n1,2\n3,4\n", "may be on line 1 .* or on line 2"),
        ("x,y\n1,5,2\n2,5,3\n", "Line 2 has 3 cells"),
        ("x,y\n1,2\n3,4,5\n6,7\n", "Line 3 has 3 cells"),
        ("x,y,z\n1,2,3\n4,5\n6,7,8\n", "Line 3 has 2 cells"),
        ("g,y\na,2\nb", "Line 3 has 1 cell"),
        ("x,y\n1,2\n3", "Line 3 has 1 cell"),
        ('g,y\n"a,1\nb,2\n', "opens on line 2"),
        ('g,y\n"a,1\nb,2\nc",3\n', "opens on line 2"),
        ("x, x\n1,2\n", "2 columns are named 'x'"),
        ("g,y\na,1\nb,2\nTotal,9\n", "Line 4 .* does not add up"),
        ("x,y\n", "no rows of data"),
        ("", "empty"),
        (",,\n,,\n", "no cells"),
        (b"\x80\x04\x95\x00", "pickle"),
        (bytes(range(128)), "not text"),
        (CLEAN.encode("cp1252"), "Line 2 is not text in UTF-8.*--encoding cp1252"),
        (CLEAN.encode("utf-16"), "Line 1 is not text in UTF-8.*--encoding utf-16"),
        ("x,y\n1,2\n".encode("utf-16-le"), "not text in UTF-8.*--encoding"),
        ("N <- 3\ny <-\nc(1, 2, 3)\n", "R dump.*write_stan_json"),
        ('# eight schools\n"J" <-\n8\n', "R dump"),
        ("N = 3\ny = c(1, 2, 3)\n", "R dump"),
        ("<!DOCTYPE html><p>Sign in", "web page"),
    ],
)
def test_refusals_name_the_cause(load, content, message):
    with pytest.raises(InputError, match=f"obs.csv: .*{message}"):
        load(content)


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("x,y\n1,\n2,NA\n3,4\n", "Column 'y' has 2 missing values (empty, 'NA'), kept as NaN: lines 2, 3."),
        ("x,y\n1,2\n,\n3,4\n", "Skipped line 3, with no values."),
        ("y\n1\n\n3\n", "Skipped line 3, with no values."),
        ("x,y\n1,2\n2,ca. 3\n3,4\n", "'y' is kept as text, because 'ca. 3' on line 3"),
        ("x,y\n1,5%\n2,6%\n", "'y' is kept as text, because '5%' on line 2"),
        ("g,y\nmale,1\nMale,2\n", "both 'male' and 'Male'"),
        ("day,y\n01/02/2024,1\n", "dates such as '01/02/2024'"),
        ("date,y\n45306,1\n", "spreadsheet's day numbers"),
        ("g,y\na,1\nSubtotal,1\nb,2\n", "Kept line 3 as data"),
        ("g,x,y\na,1,5\nb,2,6\nc,4,7\nAll,7,18\n", "Kept line 5 as data"),
        ("Trial\n" + CLEAN, "Skipped line 1, above the column names: 'Trial'."),
    ],
)
def test_notes_say_what_the_user_must_know(load, content, note):
    assert note in "\n".join(load(content).notes)


def test_unusable_paths_and_options(load, tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="directory"):
        read(tmp_path)
    with (tmp_path / "huge.csv").open("wb") as sparse:
        sparse.truncate(2 * 10**9 + 1)
    with pytest.raises(InputError, match="limit of 2 GB"):
        read(tmp_path / "huge.csv")
    for option in ({"sheet": "a"}, {"decimal": ";"}, {"delimiter": "ab"}, {"header_line": 9}):
        with pytest.raises(InputError, match=f"--{next(iter(option))[:6]}"):
            load(CLEAN, **option)
    with pytest.raises(InputError, match="Unknown encoding"):
        load(CLEAN, encoding="klingon")


def random_table(rng):
    rows = rng.integers(1, 12)
    makers = [
        lambda: rng.normal(size=rows) * 10.0 ** rng.integers(-8, 8),
        lambda: np.round(rng.normal(size=rows) * 5, rng.integers(1, 4)),
        lambda: rng.integers(-5, 3000, rows),
        lambda: rng.choice(["a", "b; c", "New York", "d, e", "café"], rows),
        lambda: np.where(np.arange(rows) % 3 == 1, NAN, rng.random(rows)),
    ]
    kinds = [rng.integers(3), *rng.integers(len(makers), size=rng.integers(4))]
    return pd.DataFrame({f"v{at}": makers[kind]() for at, kind in enumerate(rng.permutation(kinds))})


def saved_somehow(table, rng):
    separator, decimal = [(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", "."), (",", ",")][
        rng.integers(6)
    ]
    lines = table.to_csv(
        index=False, sep=separator, decimal=decimal, quoting=int(rng.integers(2))
    ).splitlines()
    if rng.random() < 0.3:
        lines.insert(rng.integers(1, len(lines) + 1), "")
    title = [[], ["Report 2024", ""], ["Exported: 2024-01-05 10:00"], ["Doses, by site; draft", ""]][
        rng.integers(4)
    ]
    text = str(rng.choice(["\n", "\r\n"])).join(title + lines)
    return text.encode(rng.choice(["utf-8", "utf-8-sig"]))


def test_random_tables_are_read_exactly_or_called_ambiguous(load):
    rng, refused = np.random.default_rng(0), []
    for _ in range(300):
        table = random_table(rng)
        content = saved_somehow(table, rng)
        try:
            data = load(content).data
        except InputError as error:
            refused.append((str(error), content))
            continue
        pd.testing.assert_frame_equal(data, table, check_exact=True, obj=repr(content).replace("{", ""))
    assert [each for each in refused if "--decimal" not in each[0]] == []
    assert len(refused) < 15
