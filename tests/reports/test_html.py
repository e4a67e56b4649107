import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser

import matplotlib
import numpy as np
import pytest

from adbench.reports import digits, html
from adbench.reports.notebook import ShownResult
from tests.reports import samples
from tests.reports.samples import HOSTILE, check, row


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def report():
    return html.render(samples.mixed())


def test_the_parts_come_in_order_with_the_answer_first(report):
    parts = ["The answer.", "Time per call", "number of calls", "Correct digits", "if abs(r) < 1:"]
    parts += ["Use np.where.", "def f(x, data):", "Environment"]
    places = [Page(report).text.index(part) for part in parts]
    assert places == sorted(places)
    assert Page(report).tags.count("svg") == 2


def test_it_refers_to_nothing_outside_itself(report):
    links = [value for name, value in Page(report).attributes if name.endswith(("href", "src"))]
    assert all(link.startswith("#") for link in links)
    assert not re.search(r"https?:|@import|url\((?!#)", report)


@pytest.mark.parametrize("render", [html.render, ShownResult._repr_html_])
def test_users_text_stays_text(render):
    texts = dict.fromkeys(("detail", "fix", "file", "note", "checked", "cause", "point"), HOSTILE)
    rows = [row(HOSTILE, 1e-5, "wrong", 1, **texts), row("$a^$", 1e-4, rank=2)]
    checks = [check(HOSTILE, HOSTILE, 1.0, 2.0, "wrong")]
    result = samples.result(rows, checks, {"machine": {HOSTILE: HOSTILE}}, problem=HOSTILE, answer=HOSTILE)
    result.code[HOSTILE] = f"</pre>{HOSTILE}"
    page = Page(render(result))
    assert "script" not in page.tags
    assert '<script>alert("x")</script>' in page.text
    assert page.text.count("$a^$") >= 2


@pytest.mark.parametrize(
    ("rows", "plots"),
    [
        ([row("a"), row("b", verdict="unverified")], 0),
        ([row("a", verdict="failed", detail="It crashed."), row("b", verdict="unavailable")], 0),
        ([row("a", 1e-9, rank=1, spread=0, prepare_seconds=0.0)], 2),
        ([row("a", 5000.0, rank=1, spread=np.nan, prepare_seconds=np.nan)], 1),
        ([row("a", 1e-5, rank=1), row("a", 1.0, rank=1, operator="hvp"), row("a", operator="jvp")], 4),
    ],
)
def test_a_plot_is_drawn_only_for_what_was_timed(rows, plots):
    source = html.render(samples.result(rows))
    assert Page(source).tags.count("svg") == plots
    assert not re.search(r"\bnan\b|\bNone\b", source)


def test_threads_and_the_users_own_plot_settings_change_nothing(report):
    with matplotlib.rc_context({"text.usetex": True, "lines.linewidth": 9}), ThreadPoolExecutor(3) as threads:
        assert set(threads.map(html.render, [samples.mixed()] * 3)) == {report}
        assert matplotlib.rcParams["text.usetex"]
        assert matplotlib.rcParams["svg.fonttype"] == "path"


def test_the_notebooks_styles_stay_inside_the_fragment():
    fragment = ShownResult._repr_html_(samples.mixed())
    rules = "\n".join(re.findall(r"<style.*?>(.*?)</style>", fragment, re.S)).strip().splitlines()
    assert all(
        selector.strip().startswith(".adbench") for r in rules for selector in r.split("{")[0].split(",")
    )
    assert {"table", "svg"} <= set(Page(fragment).tags)


def test_digits_are_those_of_the_worst_component():
    checks = [
        check("a", "near", 1000 + 5e-9, 1000.0),
        check("a", "near", 1e-15, 0.0, component="x[1]"),
        check("a", "hidden", 1e9, 1e9),
        check("a", "hidden", 1.005, 1.0, "wrong", "x[1]"),
        check("a", "nan", np.nan, 1.0, "wrong"),
        check("a", "kink", 1.0, np.nan, "unverified"),
    ]
    (table,) = digits.tables(samples.result([row("a")], checks))
    assert {column.title: (cell.text, cell.tone) for column, cell in table.rows[0][1:]} == {
        "near": ("11", "correct"),
        "hidden": ("2", "wrong"),
        "nan": ("NaN", "wrong"),
        "kink": ("?", "unverified"),
    }


def test_a_browser_shows_it_without_sideways_scrolling():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    result = samples.mixed(problem="a_long_name" * 8, notes=["/a/long/path" * 20])
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        page = browser.new_page()
        page.set_content(html.render(result))
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 740})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert page.locator(".answer").bounding_box()["y"] < 400
            assert 280 < page.locator("svg").first.bounding_box()["width"] <= width
        browser.close()
