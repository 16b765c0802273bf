"""What a reader has in sight, without scrolling, on a laptop and on a telephone. In Chromium and in Firefox."""

import shutil
import socket
from itertools import count
from unittest.mock import patch

import pytest

from support import pages
from support.processes import until
from tacheck.language.loading import bundled_models
from tacheck.render import plots

# Whether the middle of the element is what shows at that place, and all of it lies within the window.
IN_SIGHT = """const seen = (element) => {
  const box = element.getBoundingClientRect();
  const there = document.elementFromPoint(box.left + Math.min(box.width / 2, 40), box.top + box.height / 2);
  const shows = there && (element.contains(there) || there.closest("svg")?.contains(element));
  return box.height > 0 && box.top >= 0 && box.bottom <= innerHeight + 1 && box.left >= 0 && Boolean(shows);
};"""
_VISITS = count()


class Screen:
    def open(self, file, fragment="", width=1366):
        self.visit(f"{file.as_uri()}?{(number := next(_VISITS))}{fragment}", width, 768)
        until(lambda: self.run("return location.search + document.readyState") == f"?{number}complete")

    def each(self, selector, expression="e.textContent.trim().replace(/\\s+/g, ' ')"):
        return self.run(f"{IN_SIGHT} return [...document.querySelectorAll({selector!r})].map(e => {expression});")

    def shows(self, selector):
        seen = self.each(selector, "seen(e)")
        return bool(seen) and all(seen)

    @property
    def position(self):
        return int(self.each("#number", "e.value")[0])


class Chromium(Screen):
    def __init__(self, page):
        self.page, self.click, self.reload, self.press = page, page.click, page.reload, page.keyboard.press

    def visit(self, address, width, height):
        self.page.set_viewport_size({"width": width, "height": height})
        self.page.goto(address)

    def run(self, script):
        return self.page.evaluate(f"() => {{ {script} }}")


class Firefox(Screen):
    def __init__(self, driver):
        self.driver, self.run, self.reload = driver, driver.execute_script, driver.refresh

    def visit(self, address, width, height):
        beside, above = self.run("return [outerWidth - innerWidth, outerHeight - innerHeight]")
        self.driver.set_window_rect(width=width + beside, height=height + above)
        self.driver.navigate(address)

    def click(self, selector):
        self.driver.find_element("css selector", selector).click()

    def press(self, key):
        code = {"ArrowRight": "\ue014", "ArrowDown": "\ue015", "End": "\ue010"}[key]
        self.driver.actions.sequence("key", "keyboard").key_down(code).key_up(code).perform()


@pytest.fixture(scope="module")
def chromium(browser):
    return Chromium(browser.new_page())


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    if not (path := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("needs firefox on PATH")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = str(tmp_path_factory.mktemp("firefox") / "log")
    driver = pytest.importorskip("marionette_driver.marionette").Marionette(
        bin=path, port=port, headless=True, gecko_log=log
    )
    driver.start_session()
    yield Firefox(driver)
    driver.cleanup()


@pytest.fixture(params=["chromium", "firefox"])
def screen(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def page(tmp_path):
    return tmp_path / "r.html"


def test_the_last_of_many_queries_fails_on_the_first_screen(screen, check, page):
    check(pages.KETTLE, *(f"E<> Kettle.x >= {n / 4:.0f} && {n} > 0" for n in range(1, 13)), "A[] not deadlock")
    screen.open(page)
    assert screen.shows("#query-13 .not-satisfied") and screen.shows("#query-13 .blocked-edges li")
    screen.click("#query-13 a.not-satisfied")
    until(lambda: screen.shows("#ending .blocked-edges li"))
    assert screen.each("#trace-subtitle") == ["A[] not deadlock"] and screen.position == 2


@pytest.mark.parametrize("width", [760, 800])
def test_the_counter_has_every_digit(screen, check, page, width):
    check(pages.RING.replace("49", "1").replace("50", "2"), "E<> count == 5010")
    screen.open(page, "#trace-1/5002", width)
    assert screen.position == 5002 and screen.each("#number", "e.scrollWidth <= e.clientWidth") == [True]


def test_all_four_panels_share_a_laptops_screen(screen, cli, page):
    cli("check", "train-gate", "--html", page)
    screen.open(page)
    for _ in range(2):
        screen.press("ArrowRight")
    assert screen.position == 2
    assert all(map(screen.shows, ("#timeline", "#automata .edge.taken", "#values .changed", "#source .line.taken")))


def test_both_lines_of_a_synchronisation_are_in_sight(screen, check, page):
    check(pages.APART, "E<> Receiver.d")
    screen.open(page, "#trace-1/1")
    assert set(screen.each("#source .line.taken", "seen(e) && e.dataset.line")) - {False} == {"2", "83"}


def test_what_the_query_names_is_in_sight_at_the_end(screen, check, page):
    check(pages.BELT, "A[] !(Belt(7).station_15 && rung)")
    screen.open(page, "#trace-1/99")
    assert screen.shows("[data-process='Belt(7)'] .location.here") and screen.shows("#values [data-name=rung]")


def test_the_address_follows_the_trace_and_the_arrow_always_steps(screen, check, page):
    check(pages.KETTLE, "E<> Kettle.heating", "E<> Kettle.hot")
    screen.open(page, "#trace-1")
    screen.run("document.getElementById('which').focus()")
    screen.press("ArrowDown")
    screen.reload()
    assert screen.each("#trace-subtitle") == ["E<> Kettle.hot"]
    for position, field in enumerate(("which", "number"), 1):
        screen.run(f"document.getElementById('{field}').focus()")
        screen.press("ArrowRight")
        assert (screen.position, screen.each("#trace-subtitle")) == (position, ["E<> Kettle.hot"])


def test_the_tag_of_a_loop_comes_before_a_broadcast_to_fifty(chromium, check, page):
    check(pages.BROADCAST, "A<> false")
    chromium.open(page, "#trace-1/99")
    assert chromium.each("#said")[0].startswith("Loop:") and chromium.shows("#said .loop, #said .channel")


def test_the_curve_of_always_ends_at_its_estimate_and_fits_a_telephone(chromium, check, page):
    with patch.object(plots, "_cumulative", wraps=plots._cumulative) as drawn:
        (result,) = check(pages.BULB, "Pr[<=100]([] ok)")
    heights = drawn.call_args.args[0].lines[0].get_ydata()
    assert heights[0] == 1 and heights[-1] == pytest.approx(result["estimate"]["value"]) == pytest.approx(0.37, abs=0.1)
    chromium.open(page, width=375)
    assert chromium.each("img", "e.width / e.naturalWidth")[0] > 0.4, "or its letters are too small"
    assert chromium.run("return document.documentElement.scrollWidth") <= 375


def test_a_probability_without_a_success_says_so(chromium, check, page):
    check(pages.BULB, "Pr[<=100](<> false)")
    chromium.open(page)
    assert "holds in none of the" in chromium.each("#query-1")[0] and chromium.shows("img")


def test_a_sweep_says_where_a_verdict_changes_and_all_columns_can_be_reached(chromium, cli, page, tmp_path):
    (tmp_path / "m.xta").write_text(pages.OVEN)
    queries = [part for n in range(9) for part in ("-q", f"E<> Oven.hot && now <= LIMIT + {n}")]
    cli("sweep", "m.xta", "-D", "LIMIT=1..60", *queries, "--trace", "none", "--jobs", "1", "--html", page)
    chromium.open(page, width=760)
    assert (
        chromium.each(".asked td p")[0]
        == "Not satisfied from LIMIT=1 to LIMIT=16; satisfied from LIMIT=17 to LIMIT=60."
    )
    last = "table.points tbody tr:first-child td:nth-last-child(2)"
    chromium.each(last, "e.scrollIntoView({block: 'center'})")
    assert chromium.shows(last) and chromium.run("return document.documentElement.scrollWidth") <= 760


def test_an_audit_names_the_locations_that_are_not_reached(chromium, cli, page, tmp_path):
    (tmp_path / "m.xta").write_text(pages.KETTLE.replace("x >= 3", "x >= 7"))
    cli("audit", "m.xta", "--html", page)
    chromium.open(page)
    assert chromium.shows(".follows") and "hot" in " ".join(chromium.each(".follows"))


def test_comments_the_walkers_letters_and_costs_are_shown(chromium, cli, check, page):
    cli("check", "bridge", "--html", page)
    chromium.open(page)
    assert (
        len(chromium.each("td .comment")) == 3
        and chromium.each("td .comment")[0] in bundled_models()["bridge"].with_suffix(".q").read_text()
    )
    cli("solve", "bridge", "--html", page)
    chromium.open(page, "#trace-1/1")
    assert "Walker(A)" in chromium.each("#said")[0] and "Walker(0)" not in "".join(
        chromium.each("#values, #timeline, .card b")
    )
    check(pages.TAXI, "inf{Taxi.arrived}: cost")
    chromium.open(page, "#trace-1/2")
    assert chromium.each("#values [data-name=cost] b") == ["11"]
