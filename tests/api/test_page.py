"""The web page in headless Chromium. Screenshots are left in each test's temporary folder."""

import re
import shutil

import pytest

from adbench.store import Store
from tests.reports import samples

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

PATIENCE = 60_000


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("no Chromium is on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=["--disable-background-networking"])


@pytest.fixture
def open_page(browser):
    """Opens a server's page, and fails the test on a script error, a dialog or a request to anywhere else."""
    context, faults = (
        browser.new_context(viewport={"width": 1280, "height": 900}, timezone_id="Asia/Tokyo"),
        [],
    )
    context.set_default_timeout(PATIENCE)
    expect.set_options(timeout=PATIENCE)

    def open_page(server):
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.route(
            lambda url: not url.startswith(server.url), lambda route: (faults.append(route), route.abort())
        )
        page.goto(server.url)
        return page

    yield open_page
    context.close()
    assert faults == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def choose(page, problem, **sizes):
    page.locator("#problem").select_option(problem)
    expect(page.locator("#operators").get_by_label("gradient")).to_be_checked()
    for box in page.locator("#backends input").all():
        box.set_checked(box.get_attribute("value") == "jax")
    for name, value in sizes.items():
        page.get_by_label(name, exact=True).fill(str(value))


def like(page, server, **fields):
    """Fill the form from an earlier request, whose only row needs no AD library."""
    with server.machine_busy():
        server.http.delete(f"/runs/{(run_id := server.submit(**fields))}")
    page.goto(f"{server.url}/#run={run_id}")
    expect(page.locator("#job-facts")).to_contain_text(run_id)
    press(page, "Run again")
    expect(page.locator("#submit")).to_be_focused()


def download(page, name):
    with page.expect_download() as started:
        press(page, name)
    return started.value.path().read_bytes()


def unfinished(server):
    jobs = server.http.get("/history").json()["jobs"]
    return [job["id"] for job in jobs if job["status"] in ("queued", "running")]


def assert_fits(page, until, shots):
    """Nothing is cut off at 1280 px, and on a phone only a table scrolls sideways."""
    report = page.frame_locator("#report")
    fits = "(element) => element.scrollWidth <= element.clientWidth"
    for name, width in (("desktop", 1280), ("phone", 375)):
        page.set_viewport_size({"width": width, "height": 900})
        until(lambda: report.locator("html").evaluate("(root) => root.scrollHeight <= innerHeight"))
        assert page.locator("html").evaluate(fits) and report.locator("html").evaluate(fits)
        assert name == "phone" or report.locator(".scroll").first.evaluate(fits)
        page.screenshot(path=shots / f"{name}.png", full_page=True)


def test_choose_run_watch_read_and_download(server, open_page, until, tmp_path):
    page = open_page(server)
    expect(page.locator("#broken")).to_contain_text(re.compile("broken.py could not be loaded.*on purpose"))
    ticked = page.locator("#backends input:checked")
    expect(ticked).to_have_count(5)
    expect(page.get_by_label("mooncake")).not_to_be_checked()
    assert page.locator("#backends input").count() == len(server.http.get("/backends").json()["backends"])
    choose(page, "toy", dim=3)
    expect(page.locator("#description")).to_contain_text("<img src=x")
    page.get_by_label("x0").fill("0.5, 1, 2")
    page.get_by_label("Point to check").fill("--at -1.5,2e-3,3")
    with server.machine_busy():
        page.get_by_role("button", name="Run", exact=True).dblclick()
        expect(page.locator("#progress")).to_contain_text("Waiting: another adbench run")
        with page.expect_response("**/benchmark"):
            press(page, "Run")
        (run_id,) = unfinished(server)

    report = page.frame_locator("#report")
    expect(report.locator("body")).to_contain_text("dim=3, trouble=0, 3 parameters")
    expect(report.locator("svg").first).to_be_visible()
    expect(page.locator("#jobs a").first).to_contain_text(re.compile("done.*dim=3"))
    assert b"given-1,given,checked,x[1],0.002" in download(page, "points.csv")
    assert download(page, "summary.csv") == (server.out / run_id / "summary.csv").read_bytes()
    created = server.get(run_id)["created"][:16].replace("T", " ")
    expect(page.locator("#job-facts")).to_contain_text(f"{created} UTC")
    assert_fits(page, until, tmp_path)

    page.reload()
    press(page, "Run again")
    expect(page.get_by_label("Point to check")).to_have_value("-1.5,0.002,3")
    with server.machine_busy():
        press(page, "Run")
        (second,) = until(lambda: unfinished(server))
        assert server.get(second)["request"] == server.get(run_id)["request"]


def test_a_sweep(server, open_page, until, tmp_path):
    page = open_page(server)
    like(page, server, seed=5)
    expect(page.locator("#carried")).to_contain_text("seed=5")
    page.get_by_label("dim", exact=True).fill("1,000")
    press(page, "Run a sweep of 2")
    expect(page.locator("#refusal")).to_contain_text("no comma inside a number")
    page.get_by_label("dim", exact=True).fill("2,8")
    with server.machine_busy():
        press(page, "Run a sweep of 2")
        expect(page.locator("#running")).to_contain_text("sweep toy dim=2,8")
        expect(page.locator("#progress")).to_contain_text("Waiting")
        press(page, "Cancel")
        expect(page.locator("#job-status")).to_have_text("cancelled")
        expect(page.locator("#again")).to_be_focused()
    press(page, "Run a sweep of 2")
    report = page.frame_locator("#report")
    expect(report.locator(".answer")).to_contain_text("gradient from dim=2 to 8")
    expect(report.locator("svg")).to_be_visible()
    expect(report.locator("header li")).to_contain_text("change places")
    expect(report.locator("tbody tr td:first-child")).to_have_text(["2", "8"])
    assert download(page, "sweep.csv").startswith(b"dim,")
    assert_fits(page, until, tmp_path)


def test_two_runs_compared_and_the_widest_table(server, open_page, until, tmp_path):
    figures = {"allocated_bytes": 1.23e7, "gc_fraction": 0.12, "error_over_tolerance": 2.9e-11}
    for day, factor in ((1, 1), (2, 3)):
        run = samples.mixed(id=f"2026010{day}-000000", sizes={"rows": 100 * day}, problem=samples.HOSTILE)
        run.summary = run.summary.assign(**figures, relative=1.0, relative_low=0.9, relative_high=1.1)
        run.summary.loc[3, ["seconds", "seconds_low", "seconds_high"]] *= factor
        Store(server.out).save(run)
    page = open_page(server)
    report = page.frame_locator("#report")
    for size in ("rows=200", "rows=100"):
        page.get_by_role("checkbox", name=size).check()
    press(page, "Compare")
    expect(report.locator(".answer")).to_have_text("1 regression: torch is 3.00× slower.")
    expect(report.locator("tr", has_text="torch")).to_contain_text(re.compile("176 µs.*528 µs"))
    expect(report.locator("body")).to_contain_text("sizes.rows: 100 -> 200")
    assert_fits(page, until, tmp_path)

    page.locator("#jobs a").first.press("Enter")
    expect(report.locator("table").first).to_contain_text("2.9e-11")
    expect(page.locator("#jobs a[aria-current=true]")).to_be_focused()
    assert_fits(page, until, tmp_path / "run")


def test_lost_requests(server, open_page, until):
    page = open_page(server)
    like(page, server, seed=6)
    with server.machine_busy():
        page.route("**/benchmark", lambda route: (route.fetch(), route.abort()), times=1)
        press(page, "Run")
        expect(page.locator("#refusal")).to_contain_text("did not answer")
        (run_id,) = unfinished(server)
        page.route(f"**/runs/{run_id}", lambda route: route.abort(), times=1)
        press(page, "Run")
        expect(page.locator("#job-facts")).to_contain_text(run_id)
        assert unfinished(server) == [run_id]

        page.context.set_offline(True)
        press(page, "Cancel")
        expect(page.locator("#trouble")).to_contain_text("does not answer")
        expect(page.locator("#cancelling")).to_contain_text("Not cancelled yet")
        page.context.set_offline(False)
        expect(page.locator("#job-status")).to_have_text("cancelled")
    expect(page.locator("#trouble")).to_be_hidden()


def test_history_failures_and_new_files(server, open_page):
    with server.machine_busy():
        for _ in range(11):
            server.http.delete(f"/runs/{(newest := server.submit())}")
    page = open_page(server)
    expect(page.locator("#jobs a").first).to_have_attribute("href", f"#run={newest}")
    press(page, "Older")
    expect(page.locator("#jobs a").first).not_to_have_attribute("href", f"#run={newest}")
    press(page, "Newer")
    expect(page.locator("#jobs a").first).to_have_attribute("href", f"#run={newest}")

    server.run(sizes={"trouble": 2})
    page.get_by_label("Status").select_option("failed")
    page.locator("#jobs a", has_text="no luck").first.click()
    expect(page.locator("#job-error")).to_contain_text("<b>no luck</b>")

    choose(page, "loglik", rows=1_000_000, dim=1000)
    press(page, "Run")
    expect(page.locator("#refusal")).to_contain_text("Make one of them smaller")

    (server.problems / "bare.py").write_text("def density(x, data):\n    return x[0]\n")
    press(page, "Load the files again")
    expect(page.locator("#broken")).to_contain_text("problem = adbench.LogDensity(density, data, dim=2)")
    expect(page.get_by_label("dim", exact=True)).to_have_value("1000")
    (server.problems / "bare.py").unlink()


def test_with_a_token(start_server, open_page):
    server = start_server(token="sesame")
    Store(server.out).save(samples.mixed())
    page = open_page(server)
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.locator("#login-error")).to_be_visible()
    page.get_by_label("Token").fill("sesame")
    page.keyboard.press("Enter")
    expect(page.locator("#problem")).to_be_focused()
    page.locator("#jobs a").first.click()
    page.reload()
    expect(page.frame_locator("#report").locator("body")).to_contain_text("The answer.")
    run_id = page.url.partition("#run=")[2]
    assert download(page, "report.md").decode() == server.http.get(f"/runs/{run_id}/report.md").text
    press(page, "Sign out")
    expect(page.get_by_label("Token")).to_be_focused()
    assert page.evaluate("sessionStorage.length") == 0 and page.locator("#jobs a").count() == 0
