"""The page, in headless Chromium."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest

import socialcausal as sc
from socialcausal.cli import main
from socialcausal.output.report import Bars, Lines, Report, page

MARKUP = ["<b>bold</b>", "</script><p id='stray'>", "<!--", "a & b", '"quoted"', "$title", "__proto__"]


@pytest.fixture(scope="module")
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    flags = ["--headless", "--disable-dev-shm-usage", "--window-size=1200,900"]
    flags += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")  # Chromium does not start as root without it
    for flag in flags:
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


class Page:
    def __init__(self, browser, path):
        self.browser, self.path = browser, path

    def open(self):
        self.browser.get(self.path.as_uri())

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def each(self, selector, expression="x.textContent"):
        script = f"return [...document.querySelectorAll(arguments[0])].map(x => {expression})"
        return self.browser.execute_script(script, selector)

    def rows(self, within=".rows tbody"):
        return self.each(f"{within} tr", "[...x.cells].map(cell => cell.textContent)")

    def agents(self):
        return [row[0] for row in self.rows()]

    def press(self, words):
        self.browser.find_element("xpath", f"//button[.='{words}']").click()

    def explored(self, side):
        return {
            row[0]: float(row[1]) for row in self.rows(f"[data-kind=Explorer] .halves > :nth-child({side})")
        }


@pytest.fixture
def shown(browser, tmp_path):
    """Every page must also run without an error, and ask for no other file."""
    yield Page(browser, tmp_path / "report.html")
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(0)
    u, v = (rng.permuted(np.tile(np.arange(50), 4)) for _ in range(2))
    net = sc.Network.from_edges([f"user{k}" for k in u], [f"user{k}" for k in v], "follows")
    return sc.Model(net, rng.uniform(0.01, 0.3, len(net)), 0.1)


def test_the_demo_says_what_it_read_assumed_and_found(shown):
    assert main(["demo", "--report", str(shown.path)]) == 0
    shown.open()
    best = sc.Model(sc.examples.network(), sc.examples.informativeness(), 0.1).rank().top(11).index
    assert shown.find(".finding").text.startswith(f"Agent {best[0]} is the most influential")
    assert shown.find(".verdict h2").text == "Do the data support it? Not tested."
    assert {"A built-in network of 11 agents and 23 links.", "delta 0.1 (the default)"} <= set(
        shown.each("li")
    )
    assert shown.agents() == list(map(str, best))


def test_the_ranking_pages_sorts_and_searches(shown, model):
    ranking = model.rank()
    sc.write_report(ranking, shown.path)
    shown.open()
    frame = ranking.to_frame()
    assert [float(row[2]) for row in shown.rows()] == pytest.approx(frame["score"].tolist()[:20], 1e-3)
    shown.press("Next")
    assert shown.agents() == list(frame.index[20:40])
    for ascending in (False, True):
        shown.press("air")
        assert shown.agents() == list(frame["air"].sort_values(ascending=ascending).index[:20])
    shown.find("input[type=search]").send_keys("USER4")
    assert shown.agents()[0] == "user4"
    assert sorted(shown.agents()[1:]) == [f"user{k}" for k in range(40, 50)]
    shown.find("input[type=search]").send_keys("x")
    assert shown.agents() == []


@pytest.mark.parametrize("query", ["rank", "influence"])
def test_a_chosen_agent_shows_whom_it_moves_and_who_moves_it(shown, model, query):
    sc.write_report(getattr(model, query)(), shown.path)
    shown.open()
    matrix = model.influence().to_frame()["effect"].unstack()

    def check(agent):
        for side, effects in ((1, matrix.loc[agent]), (2, matrix[agent])):
            assert shown.explored(side) == pytest.approx(effects.drop(agent).nlargest(10).to_dict(), 1e-3)

    shown.find("#choice").clear()
    shown.find("#choice").send_keys("user17")
    check("user17")
    shown.find(".rows tbody tr:nth-child(5) button").click()
    check(shown.agents()[4])


def test_labels_stay_text(shown):
    net = sc.Network.from_edges(MARKUP[1:], [MARKUP[0]] * (len(MARKUP) - 1), "follows")
    sc.write_report(sc.Model(net, 0.1, 0.1).rank(), shown.path)
    shown.open()
    assert sorted(shown.agents()) == sorted(MARKUP)
    assert sorted(shown.explored(1)) == sorted(MARKUP[1:])
    assert MARKUP[0] in shown.find(".finding").text
    assert shown.each("b, #stray") == []


def test_numbers_too_small_for_a_double_show_and_sort(shown):
    logs = np.array([-2000, -1000, -np.inf, 0, -1500, np.nan]) * np.log(10) + np.log(2.5)
    frame = pd.DataFrame({"effect": np.exp(logs) * [1, 1, 1, 1, -1, 1], "log_effect": logs}, list("abcdef"))
    page.write_page(Report("", "", frame), shown.path)
    shown.open()
    shown.press("effect")
    assert [row[1] for row in shown.rows()] == [
        "2.500",
        "2.500e-1000",
        "2.500e-2000",
        "0",
        "-2.500e-1500",
        "",
    ]


def test_charts_are_to_scale(shown):
    bars = pd.DataFrame({"x": [3.0, -1.0], "x_low": [2.0, -1.0], "x_high": [4.0, 1.0]}, ["a", "b"])
    lines = pd.DataFrame({"rising": [0.0, 1, 4], "flat": 2.0})
    sections = [Bars("", bars), Lines("", lines, ""), Lines("", lines[["flat"]], ""), Bars("", bars[:0])]
    page.write_page(Report("", "", bars, sections=lambda: sections), shown.path)
    shown.open()
    percents = shown.each(".bar, .interval", "[x.style.left, x.style.width].map(parseFloat)")
    np.testing.assert_allclose(percents, [[20, 60], [60, 40], [0, 20], [0, 40]], atol=0.01)
    rising, flat, alone = np.array(shown.each("polyline", "[...x.points].map(point => point.y)"))
    heights = rising[0] - np.r_[rising, flat]
    np.testing.assert_allclose(heights / heights[1], [0, 1, 4, 2, 2, 2], atol=0.01)
    assert np.ptp(alone) == 0


def test_a_verdict_against_comes_before_the_finding(shown):
    evidence = sc.Evidence("not detected", "Nothing predicts.")
    report = Report("", "Ann leads.", pd.DataFrame({"x": [1]}), evidence=evidence)
    page.write_page(report, shown.path)
    shown.open()
    first, second = shown.each("section")[:2]
    assert first == "Do the data support it? Not detected.Nothing predicts."
    assert second.endswith("Do not act on it.Ann leads.")


def test_a_table_that_is_cut_says_so(shown, model, monkeypatch):
    monkeypatch.setattr(page, "MAX_PAGE_ROWS", 30)
    sc.write_report(model.influence(), shown.path)
    shown.open()
    assert "the first 30 of 2,450 rows" in shown.find("[data-kind=Table] [role=status]").text
