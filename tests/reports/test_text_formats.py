import functools
import io

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from adbench.reports import content, markdown, matrix, terminal
from adbench.tables import formatting
from tests.reports import samples
from tests.reports.samples import HOSTILE, row


def printed(show, shown, **options):
    out = io.StringIO()
    show(Console(file=out, width=80, **options), shown)
    return out.getvalue()


def column(result, title):
    (table,) = content.tables(result)
    found = {each.title: [cell.text for cell in each.cells] for each in table.columns}
    return dict(zip(found["backend"], found[title]))


@pytest.mark.parametrize(
    ("seconds", "text"),
    [
        (4.12e-8, "41.2 ns"),
        (9.997e-4, "1 ms"),
        (0.1016, "102 ms"),
        (12.0, "12 s"),
        (90, "1.5 min"),
        (np.nan, ""),
    ],
)
def test_durations(seconds, text):
    assert formatting.duration(seconds) == text


def test_a_wrong_backend_is_never_the_fastest():
    assert column(samples.mixed(), "relative") == {
        "forwarddiff": "tie",
        "reversediff": "tie",
        "torch": "4.00×",
        "reversediff-compiled": "0.25×",
        "jax": "",
    }


def test_with_calls_the_ratio_counts_preparation():
    rows = [row("a", 1e-3, rank=2, prepare_seconds=2.9), row("b", 1e-2, rank=1, prepare_seconds=0.0)]
    result = samples.result(rows, settings={"calls": 100})
    assert column(result, "relative") == {"b": "fastest", "a": "3.00×"}
    assert column(result, "total") == {"b": "1 s", "a": "3 s"}


def test_the_terminal_fits_80_columns_and_ends_with_the_whole_answer():
    answer = "A long answer. " * 12 + "End."
    *lines, last = printed(terminal.show, samples.mixed(answer=answer)).splitlines()
    assert last == answer
    assert max(map(len, lines)) <= 80
    assert ["torch", "correct", "176", "µs"] in [line.split()[:4] for line in lines]


def test_a_fault_has_its_line_its_point_and_its_fix_once():
    text = printed(terminal.show, samples.mixed())
    for part in ("wrong (frozen-branch)", "model.py:7", "if abs(r) < 1:", "--at -3.0,0.1"):
        assert part in text
    assert text.count("Use np.where.") == text.count("Fix:") == text.count("if abs(r)") == 1
    assert "It replays line 7." in text


def test_backends_with_one_fault_share_its_explanation():
    rows = [row(name, verdict="unavailable", detail="Install it.") for name in "abc"]
    rows += [each | {"operator": "hessian"} for each in rows]
    (fault,) = content.faults(samples.result(rows))
    assert (fault.title, fault.explanations) == ("a, b and c: unavailable", ["Install it."])


@pytest.mark.parametrize("on_terminal", [False, True])
def test_users_text_is_neither_markup_nor_an_escape(on_terminal):
    fault = row("a", verdict="wrong", detail=HOSTILE, fix=HOSTILE, file=HOSTILE, note=HOSTILE)
    result = samples.result([fault], problem=HOSTILE, answer=HOSTILE, notes=[HOSTILE])
    text = printed(functools.partial(terminal.show, verbose=True), result, force_terminal=on_terminal)
    assert "\x1b[2J" not in text
    assert text.count("\\x1b[2J") == text.count("[bold") == 6


@pytest.mark.parametrize(
    "text", [HOSTILE, "# a", "1. a", "- a", "a_b __c__ *d* ~~e~~ ![f](g) &amp; \\", "---"]
)
def test_markdown_renders_text_as_itself(text):
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    opening, inline, _ = parser.parse(markdown.escape(text))
    assert opening.type == "paragraph_open"
    assert {child.type for child in inline.children} == {"text"}
    assert "".join(child.content for child in inline.children) == formatting.one_line(text)


def test_markdown_has_the_table_and_fences_that_code_cannot_close():
    result = samples.mixed()
    result.excerpts["model.py:7"] = "```\n<b>"
    page = MarkdownIt("commonmark").enable("table").render(markdown.render(result))
    assert page.count("<tr>") == 6
    assert "<code>```\n&lt;b&gt;" in page


def test_the_matrix_fits_80_columns_and_stars_only_correct_backends():
    one, other = samples.mixed(id="1"), samples.mixed(id="2", problem="varying-intercepts")
    other.summary["problem"] = "varying-intercepts"
    other.summary["verdict"] = ["wrong", "wrong", "wrong", "correct", "failed"]
    digest = matrix.digest([one, other], [])
    lines = printed(terminal.show_digest, digest).splitlines()
    table = lines[: lines.index("")]
    assert max(map(len, table)) <= 80
    assert " ".join(table[-2].split()) == "model *44 µs *45 µs wrong 176 µs unavailable"
    assert " ".join(table[-1].split()) == "varying-intercepts wrong wrong wrong *176 µs failed"
    assert digest.answer.endswith("forwarddiff in 1, reversediff in 1, torch in 1.")


def test_a_matrix_names_the_operator_where_a_run_has_several():
    rows = samples.frame("summary", [row("a", 1.0, rank=1), row("a", 2.0, rank=1, operator="hvp")])
    table = matrix.table("", pd.concat([rows.assign(run="1", n=5)]), {"n": "n"})
    assert [[cell.text for _, cell in each] for each in table.rows] == [
        ["5", "gradient", "*1 s"],
        ["5", "hvp", "*2 s"],
    ]


def test_a_sentence_that_rows_share_is_said_once():
    rows = [row("a", note="Cached. By 1.5 routes."), row("b", note="Cached."), row("c", note="Cached. Odd.")]
    assert content.remarks(samples.result(rows), "note") == ["Cached.", "a: By 1.5 routes.", "c: Odd."]


def test_the_interval_shown_is_that_of_the_ratio():
    rows = [
        row("a", 1.0, rank=1, spread=0.5, relative=1.0, relative_low=1.0, relative_high=1.0),
        row("b", 2.0, rank=2, spread=0.5, relative=2.0, relative_low=2 / 1.08, relative_high=2.16),
    ]
    assert column(samples.result(rows), "95%") == {"a": "", "b": "±8%"}


def test_notes_on_preparation_wait_for_verbose_and_a_limit_does_not():
    result = samples.result(
        [row("a", 1.0, rank=1, note="Prepared warm.", detail="It overflows from 700 on.")]
    )
    brief, full = (printed(functools.partial(terminal.show, verbose=each), result) for each in (False, True))
    assert "overflows from 700" in brief and "Prepared warm" not in brief and "primal" not in brief
    assert "Prepared warm" in full and "primal" in full


def test_the_warnings_of_many_runs_are_gathered():
    said = {"n=1": ["Busy 40%.", "Gap.", "a:k=2 failed."], "n=2": ["Busy 70%.", "Gap.", "a:k=4 failed."]}
    assert matrix.gathered(said) == [
        "Busy 40%. (n=1, and likewise n=2)",
        "Gap. (every run)",
        "a:k=2 failed. (n=1)",
        "a:k=4 failed. (n=2)",
    ]
