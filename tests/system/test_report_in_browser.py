"""Reports in a headless Chromium."""

import csv
import json

import pytest
from browser import CHROMIUM, Browser
from harness import SIMULATED_TIME, marking
from reports import REPORTED, Page, report, stored

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")

HOSTILE = "=1+1,\"q\" 'q' </script><!--<script><img src=x onerror=alert(1)>&lt;{script}"
WEEK = 7 * 86_400
# For each chart, whether it is drawn within the page, with a titled axis, every series, and
# each interval whole.
SOUND_CHARTS = """Object.values(Chart.instances).map((chart) =>
  chart.chartArea.width > 100 && chart.chartArea.height > 20 &&
  chart.canvas.getBoundingClientRect().right <= innerWidth &&
  chart.options.scales.x.title.text > "" &&
  (() => {
    const spec = JSON.parse(chart.canvas.closest("figure").querySelector("script").text);
    const {size} = unitFor(spec.y, valuesOn(spec, "y", "high"));
    const {min, max} = chart.scales[hasLook(spec, "bars") ? "x" : "y"];
    return valuesOn(spec, "low", "high").every((end) => end / size >= min && end / size <= max);
  })() &&
  chart.getSortedVisibleDatasetMetas().every(({data}) => data.some(({x, y}) => isFinite(x + y))))"""
SCROLL_THROUGH = """(async () => {
  for (const figure of document.querySelectorAll("figure")) {
    figure.scrollIntoView();
    while (!figure.querySelector("canvas")) await new Promise(requestAnimationFrame);
  }
})()"""
HOVER = """for (const {data, tooltip} of Object.values(Chart.instances)) {
  data.datasets.forEach((_, datasetIndex) => tooltip.setActiveElements([{datasetIndex, index: 0}]));
}"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


def open_soundly(browser, page, width=1200):
    browser.open(page.file, width)
    browser.evaluate(SCROLL_THROUGH)
    figures = page.file.read_text().count("<script type=application/json>")
    assert browser.evaluate(SOUND_CHARTS) == [True] * figures
    assert browser.evaluate("document.documentElement.scrollWidth") <= width
    browser.evaluate(HOVER)
    assert browser.complaints() == [] and browser.requests() == [page.file.as_uri()]


def saved_rows(browser, folder):
    """Of the first chart."""
    file = browser.download("document.querySelector('button')", folder)
    return list(csv.reader(file.read_text(encoding="utf-8-sig").splitlines()))


@pytest.mark.parametrize("name", REPORTED)
def test_each_kind_opens_with_no_error_and_no_request(perwatt, browser, name):
    open_soundly(browser, report(perwatt, name))


def test_all_kinds_together_fit_a_phone(perwatt, browser):
    open_soundly(browser, report(perwatt, *REPORTED), width=360)


def test_the_browser_would_notice_an_error_and_a_request(perwatt, browser):
    file = perwatt.folder / "faulty.html"
    file.write_text("<img src=absent.png><script>absent()</script>")
    browser.open(file)
    browser.await_event("Log.entryAdded")
    assert len(browser.complaints()) == 2 and len(browser.requests()) == 2


def test_a_chart_is_saved_and_printed(perwatt, browser, tmp_path):
    open_soundly(browser, report(perwatt, "tune"))
    header, *rows = saved_rows(browser, tmp_path)
    assert header[:4] == ["Chart", "Series", "cpu-clock (MHz)", "Energy (J)"]
    assert {row[0] for row in rows} == {"Energy against cpu-clock (simulated)"}
    energies = [float(row[3]) for row in rows if row[1] == "Measured"]
    assert energies == [trial["energy_j"] for trial in stored("tune")["trials"]]
    picture = browser.download("document.querySelectorAll('button')[1]", tmp_path).read_bytes()
    assert picture.startswith(b"\x89PNG") and len(picture) > 20_000
    assert browser.call("Page.printToPDF")["data"] and browser.complaints() == []


@SIMULATED_TIME
def test_hostile_text_stays_text_in_the_page_and_its_csv(perwatt, new_node, browser, tmp_path):
    new_node(packages=1).add_rapl().serve()
    script = f"begin({HOSTILE.encode()!r}); sleep(0.6); end({HOSTILE.encode()!r})"
    result = perwatt("measure", *marking(script), HOSTILE).result
    result["machine"]["hostname"] = HOSTILE
    file = perwatt.folder / HOSTILE.replace("</", "<")
    file.write_text(json.dumps(result))
    open_soundly(browser, report(perwatt, file))
    cells = browser.evaluate("[...document.querySelectorAll('td')].map((td) => td.textContent)")
    assert cells.count(HOSTILE) == 2 and str(file) in cells
    assert HOSTILE in browser.evaluate("document.title")
    assert "</script><!--" in browser.evaluate("document.querySelector('.command').textContent")
    assert browser.evaluate("document.images.length") == 0
    assert "'" + HOSTILE in [row[1] for row in saved_rows(browser, tmp_path)]


def with_hostile_texts(value, key=""):
    kept = {"command", "mode", "outcome", "objective"}
    if isinstance(value, dict):
        return {name: with_hostile_texts(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [with_hostile_texts(item, key) for item in value]
    return HOSTILE + value if isinstance(value, str) and key not in kept else value


def test_no_text_of_any_result_becomes_markup_or_a_formula(perwatt, browser):
    open_soundly(browser, report(perwatt, *[with_hostile_texts(stored(name)) for name in REPORTED]))
    assert browser.evaluate("document.querySelectorAll('img, body > script').length") == 2
    data = (
        "[...document.querySelectorAll('figure script')].map((s) => chartCsv(JSON.parse(s.text)))"
    )
    lines = "".join(browser.evaluate(data)).splitlines()
    cells = [cell for row in csv.reader(lines) for cell in row if "alert" in cell]
    assert cells and not [cell for cell in cells if cell[0] in "=+-@"]


def test_a_week_at_one_reading_a_second_is_small_and_keeps_its_extremes(perwatt, browser):
    result = stored("measure") | {"time_s": WEEK}
    powers = [300 + second % 7 for second in range(WEEK)]
    powers[123_456], powers[400_001], powers[500_000] = 987, 12, 654
    result["trace"].update(time_s=list(range(1, WEEK + 1)), power_w=powers)
    result["trace"].update(sensor_power_w={}, gauges={})
    page = report(perwatt, result)
    assert page.file.stat().st_size < 5e6 and "987.0 W" in page.text
    assert {123_457: 987, 400_002: 12, 500_001: 654}.items() <= page.values(
        "Power", "Total"
    ).items()
    open_soundly(browser, page)
    axes = browser.evaluate("({x, y} = Chart.instances[0].scales, [x.options.title.text, y.max])")
    assert axes[0] == "Time (days)" and axes[1] >= 987


def test_a_week_from_a_meter_keeps_its_peak_and_the_detail_of_the_core_phase(perwatt, browser):
    rows = [f"{t},{9900 if t == 500_000 else 3000 + t % 70}\n" for t in range(0, WEEK, 10)]
    (perwatt.folder / "pdu.csv").write_text("time_s,power_w\n" + "".join(rows))
    perwatt("green500 --power pdu.csv --start 1000 --end 4000 --gflops 1e5 --html page.html")
    page = Page(perwatt.folder / "page.html")
    assert page.values("Power at the meter", "Meter")[499_000] == 9900
    assert list(page.values("Power in the core phase", "Meter")) == list(range(0, 3001, 10))
    assert perwatt.result_file.stat().st_size < 200_000
    open_soundly(browser, page)


def test_wide_intervals_are_drawn_whole(perwatt, browser):
    result = stored("compare")
    result["differences"][0]["time_s"].update(ratio=1.15, ratio_interval=[0.57, 1.73])
    runs = stored("measure-runs")
    runs["time_interval_s"] = [-2 * runs["time_s"], 4 * runs["time_s"]]
    open_soundly(browser, report(perwatt, result, runs, "measure"))


def test_a_thousand_measurements_draw_only_the_charts_in_view(perwatt, browser):
    one = stored("measure")
    page = report(perwatt, *[one | {"energy_j": 1.0 + i} for i in range(1000)])
    assert "500.5 kJ in all" in page.headline and page.file.stat().st_size < 3e6
    assert len(page.values("Energy (", "Energy")) == 1000
    browser.open(page.file)
    assert browser.evaluate("Object.keys(Chart.instances).length") < 8
    open_soundly(browser, page)
