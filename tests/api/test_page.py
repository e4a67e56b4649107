"""The web page in headless Chromium. Screenshots are left in each test's temporary folder."""

import shutil

import pytest

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

PATIENCE = 120_000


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
    context, faults = browser.new_context(viewport={"width": 1360, "height": 900}), []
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


def choose(page, problem, **sizes):
    page.get_by_label("Problem").select_option(problem)
    expect(page.get_by_label("gradient", exact=True)).to_be_checked()
    expect(page.locator("#backends input")).to_have_count(5)
    for box in page.locator("#backends input").all():
        box.set_checked(box.get_attribute("value") == "jax")
    for name, value in sizes.items():
        page.get_by_label(name, exact=True).fill(str(value))


def download(page, name):
    with page.expect_download() as started:
        page.get_by_role("button", name=name).click()
    return started.value.path().read_bytes()


def test_choose_run_watch_read_and_download(server, open_page, until, tmp_path):
    page = open_page(server)
    choose(page, "toy", dim=3)
    expect(page.locator("#description")).to_contain_text("<img src=x")
    with server.machine_busy():
        page.get_by_role("button", name="Run", exact=True).click()
        expect(page.locator("#progress")).to_contain_text("Waiting: another adbench run")
        page.screenshot(path=tmp_path / "waiting.png")

    report = page.frame_locator("#report")
    expect(report.locator("body")).to_contain_text("3 parameters")
    expect(report.locator("svg").first).to_be_visible()
    expect(page.locator("#runs a").first).to_contain_text("done")
    run_id = page.url.partition("#run=")[2]
    assert download(page, "summary.csv") == (server.out / run_id / "summary.csv").read_bytes()

    for name, width in (("desktop", 1360), ("phone", 375)):
        page.set_viewport_size({"width": width, "height": 900})
        until(lambda: report.locator("html").evaluate("(root) => root.scrollHeight <= innerHeight"))
        for document in (page, report):
            assert document.locator("html").evaluate("(root) => root.scrollWidth <= root.clientWidth")
        page.screenshot(path=tmp_path / f"{name}.png", full_page=True)


def test_cancel_failures_and_history(server, open_page):
    with server.machine_busy():
        for _ in range(11):
            server.http.delete(f"/runs/{server.submit()}")
        page = open_page(server)
        choose(page, "toy")
        page.get_by_role("button", name="Run", exact=True).click()
        page.get_by_role("button", name="Cancel").click()
        expect(page.locator("#run-status")).to_have_text("cancelled")

    newest = page.evaluate("location.hash")
    expect(page.locator("#runs a").first).to_have_attribute("href", newest)
    page.get_by_role("button", name="Older").click()
    expect(page.locator("#runs a").first).not_to_have_attribute("href", newest)
    page.get_by_role("button", name="Newer").click()
    expect(page.locator("#runs a").first).to_have_attribute("href", newest)

    server.run(sizes={"trouble": 2})
    page.get_by_label("Status").select_option("failed")
    page.locator("#runs a", has_text="no luck").first.click()
    expect(page.locator("#run-error")).to_contain_text("<b>no luck</b>")

    choose(page, "loglik", rows=1_000_000, dim=1000)
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.locator("#refusal")).to_contain_text("Make one of them smaller")


def test_with_a_token(start_server, open_page):
    server = start_server(token="sesame")
    run = server.run()
    page = open_page(server)
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.locator("#login-error")).to_be_visible()
    page.get_by_label("Token").fill("sesame")
    page.keyboard.press("Enter")
    page.locator("#runs a").first.click()
    page.reload()
    expect(page.frame_locator("#report").locator("body")).to_contain_text(run["answer"])
    assert download(page, "report.md").decode() == server.http.get(f"/runs/{run['id']}/report.md").text
