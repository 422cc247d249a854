"""What a user sees in a real browser: `pie ui`'s link, and the report."""

import shutil
import signal

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import pie
from tests.sweeps import results, start_pie, write_spec


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    games = {"length": 100, "noise": [0.0, 0.3], "repeats": 3}
    pie(
        "sweep",
        write_spec(folder, "seen", games=games, learners={"svm": {"C": {"tune": [1, 10]}}}),
        "--out",
        folder / "out",
    )
    return folder / "out"


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        expect.set_options(timeout=60_000)
        yield browser.new_page(viewport={"width": 2200, "height": 1200})


def test_the_link_compares_cells_in_a_table_and_a_chart(out, page, tmp_path):
    with start_pie("ui") as ui:
        try:
            page.goto(ui.stdout.readline().split()[-1])
            server = psutil.Process(ui.pid).children(recursive=True)
            assert {each.laddr.ip for process in server for each in process.net_connections()} == {
                "127.0.0.1"
            }
            page.locator(".ag-row", has_text="seen").get_by_role("button").first.click()
            for noise, median in results(out).groupby("noise")["pcc_identified"].median().items():
                row = page.locator(".ag-row", has_text=f"svm noise={noise}").first.get_attribute("row-index")
                cell = page.locator(f'.ag-row[row-index="{row}"] [col-id*="pcc_identified_median"]')
                assert float(cell.inner_text().rstrip(".…")) == pytest.approx(median, abs=0.01)
            page.screenshot(path=tmp_path / "table.png")
            page.locator('label:has(input[value="CHART"])').click()
            expect(page.locator(".js-plotly-plot").first.locator(".bars .point")).to_have_count(2)
            page.screenshot(path=tmp_path / "chart.png")
        finally:
            ui.send_signal(signal.SIGINT)
    assert not [each for each in psutil.wait_procs(server, 10)[1] if each.status() != psutil.STATUS_ZOMBIE]


def test_the_report_needs_no_other_file(out, page, tmp_path):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(shutil.copy(out / "report.html", tmp_path / "alone.html").as_uri())
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 4
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
