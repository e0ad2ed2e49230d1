import queue
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

import sparring
from sparring.reporting.dashboard.server import serving

from toys import browser_pages, diagnosed_runs, synthetic_runs
from toys.browser_pages import LAPTOP, PHONE, card, fits, visiting

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=console.error(1)><script>console.error(2)"


@pytest.fixture(scope="module")
def browser():
    with browser_pages.chromium() as launched:
        yield launched


class Leash:
    """Holds a run after its first update, and again half-way, until it is let go."""

    def __init__(self):
        self.releases = queue.Queue()

    def on_update(self, progress):
        if progress.position.updates in (1, 30):
            self.releases.get()


def test_the_charts_of_a_run_that_is_training_fill_and_update(browser, tmp_path):
    leash = Leash()
    with (
        serving(tmp_path, "127.0.0.1", 0) as address,
        visiting(browser, address) as page,
        ThreadPoolExecutor(1) as pool,
    ):
        expect(page.get_by_text("No runs here yet")).to_be_visible()
        training = pool.submit(
            diagnosed_runs.train, "none", tmp_path, callbacks=[leash], settings={"checkpoint.seconds": 0}
        )
        try:
            entropy, rating = (card(page, title).locator("polyline") for title in ("Entropy", "Rating"))
            expect(page.locator(".state")).to_have_text("training")
            expect(entropy).to_have_attribute("points", points(1))
            expect(rating).to_have_count(0)
            leash.releases.put(None)
            expect(entropy).to_have_attribute("points", points(30))
            expect(rating).to_have_attribute("points", points(10))
            expect(page.locator(".state")).to_have_text("training")
        finally:
            leash.releases.put(None)
            leash.releases.put(None)
        members = len(training.result().members)
        expect(page.locator(".state")).to_have_text("finished")
        expect(rating).to_have_attribute("points", points(20))
        expect(card(page, "Who beats whom").locator(".cell, .blank")).to_have_count(members * (members + 1))
        for title in ("Meta-Nash weights", "Whom the learner is playing"):
            expect(card(page, title).locator(".band").first).to_be_attached()


def points(count):
    return re.compile(rf"^([\d.]+,[\d.]+( |$)){{{count}}}$")


@pytest.mark.parametrize("viewport", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_every_view_can_be_reached_and_fits_the_screen(viewport, browser, tmp_path):
    for name, ending in (("one", "finished"), ("two", "crashed"), ("a_rather_long_name_" * 6, None)):
        synthetic_runs.write_run(tmp_path / name, ending=ending)
    synthetic_runs.write_sweep(tmp_path / "rates", {0.1: [3.0, 5.0], 0.2: []})
    with serving(tmp_path, "127.0.0.1", 0) as address, visiting(browser, address, viewport) as page:
        expect(card(page, "Rating").locator("polyline")).to_have_count(2)
        page.get_by_label("Draw one").uncheck()
        expect(card(page, "Rating").locator(".legend")).to_have_text("two")
        for link, text in (
            ("rates", "No setting is best, since 2 of 4 runs finished"),
            ("one", "Who beats whom"),
            ("two", "This run ended without saving"),
            ("a_rather_long", "It can start again from step 0"),
        ):
            assert fits(page)
            page.get_by_role("link", name=link).click()
            expect(page.get_by_text(text)).to_be_visible()
            assert fits(page)
            page.set_viewport_size({"width": 1, "height": 1})  # As while it is hidden or captured.
            page.evaluate("() => new Promise(requestAnimationFrame)")
            page.set_viewport_size(viewport)
            page.locator("nav a").click()
            expect(page.locator("h1")).to_have_text(tmp_path.name)


def test_a_saved_address_draws_the_same_runs_and_outlives_its_token(browser, tmp_path):
    for name in ("one", "two"):
        synthetic_runs.write_run(tmp_path / name)
    with serving(tmp_path, "127.0.0.1", 0) as address, visiting(browser, address) as page:
        expect(card(page, "Rating").locator(".legend")).to_have_text("onetwo")
        view = page.url.partition("#")[2]
        assert page.context.cookies() == []
    synthetic_runs.write_run(tmp_path / "later", game="another")
    with serving(tmp_path, "127.0.0.1", 0) as address, browser.new_page() as page:
        page.goto(f"{address.partition('#')[0]}#{view}")
        expect(page.get_by_text("does not have the dashboard's token")).to_be_visible()
        expect(page.locator("figure")).to_have_count(0)
        page.get_by_label("The printed address").fill(address)
        page.get_by_role("button", name="Open").click()
        expect(card(page, "Rating").locator(".legend")).to_have_text("onetwo")
        page.get_by_role("link", name="later").click()
        expect(page.locator("h1")).to_have_text("later")


def test_a_member_is_drawn_with_weight_only_from_the_evaluation_that_gave_it_some(browser, tmp_path):
    history = [synthetic_runs.evaluation(i, mixture={n: [1, 1]}) for i, n in ((3, 0), (14, 1), (19, 2))]
    run = synthetic_runs.write_run(
        tmp_path, evaluations=history, pairings=[], payoffs=np.eye(3), **synthetic_runs.PSRO
    )
    with visiting(browser, sparring.report(run).as_uri()) as page:
        chart = card(page, "Meta-Nash weights")
        zero, mark = (
            float(chart.get_by_text(text, exact=True).get_attribute("x")) for text in ("step 0", "20k")
        )
        boxes = chart.locator(".band").evaluate_all(
            "all => all.map((band) => band.getBBox()).map(({x, width}) => ({x, width}))"
        )
        starts = [20_000 * (box["x"] - zero) / (mark - zero) for box in boxes if box["width"]]
        assert starts[:2] == pytest.approx([4_000, 15_000], rel=0.01)
        assert starts[2] > 20_000  # The last evaluation's weights stand beside the axis.
        expect(chart.locator("svg")).to_contain_text("@2")


def test_a_report_works_alone_and_shows_game_counts_on_hover(browser, tmp_path):
    run = synthetic_runs.write_run(
        tmp_path / "run", pairings=synthetic_runs.round_robin([[], [0.6], [0.3, 0.8]], games=1200)
    )
    with visiting(browser, sparring.report(run, tmp_path / "alone.html").as_uri(), offline=True) as page:
        card(page, "Who beats whom").locator(".cell").first.hover(force=True)
        expect(page.get_by_role("tooltip")).to_have_text("@0 against @1Score0.4Games1,200")
        expect(page.get_by_text("The population is cycling.")).to_be_visible()
        expect(card(page, "Seed and versions")).to_contain_text("jax0.0.7")


def test_names_with_markup_appear_as_text_and_a_torn_line_breaks_nothing(browser, tmp_path):
    closing = f"</script>{MARKUP}"
    run = synthetic_runs.write_run(
        tmp_path / MARKUP,
        game=MARKUP,
        metrics=synthetic_runs.rows(**{closing: 1.0}),
        evaluations=[synthetic_runs.evaluation(0, scores={MARKUP: 0.5}, opponents={MARKUP: 1.0})],
        pairings=[("@0/0", "random/0", 1, 2), ("@0/0", f"{MARKUP}/0", 1, 2), ("@1/0", "@0/0", 1, 2)],
    )
    with (run.path / "metrics.jsonl").open("a") as file:
        file.write('{"steps": 21000, "ret')

    def check(page):
        expect(page.locator("h1")).to_have_text(MARKUP)
        expect(card(page, closing).locator("polyline")).to_have_attribute("points", points(20))
        card(page, "Score against the bots").locator("svg").hover()
        expect(page.get_by_role("tooltip")).to_contain_text(MARKUP)
        expect(card(page, "Who beats whom")).to_contain_text(MARKUP[:9])
        expect(page.locator("img, main script")).to_have_count(0)

    with serving(tmp_path, "127.0.0.1", 0) as address, visiting(browser, address) as page:
        page.get_by_role("link", name=MARKUP).click()
        check(page)
    with visiting(browser, sparring.report(run).as_uri()) as page:
        check(page)


def test_the_keyboard_keeps_its_place_and_a_folder_its_ticks(browser, tmp_path):
    for name in "abcdefghi":
        synthetic_runs.write_run(tmp_path / name, metrics=synthetic_runs.rows(3))
    with serving(tmp_path, "127.0.0.1", 0) as address, visiting(browser, address) as page:
        legend = card(page, "Rating").locator(".legend")
        expect(legend).to_have_text("bcdefghi")
        expect(page.get_by_label("Draw a")).to_be_disabled()
        page.get_by_label("Draw c").press("Space")
        expect(legend).to_have_text("bdefghi")
        for key in ("Tab", "Tab", "Space"):
            page.keyboard.press(key)
        expect(legend).to_have_text("befghi")
        for go_back in (page.go_back, page.locator("nav a").click):
            page.get_by_role("link", name="e", exact=True).click()
            expect(page.locator("h1")).to_have_text("e")
            go_back()
            expect(legend).to_have_text("befghi")


def test_a_tap_outside_a_chart_closes_its_tooltip(browser, tmp_path):
    report = sparring.report(synthetic_runs.write_run(tmp_path)).as_uri()
    with visiting(browser, report, PHONE, has_touch=True) as page:
        chart = card(page, "Rating")
        chart.scroll_into_view_if_needed()
        page.evaluate("() => new Promise(requestAnimationFrame)")  # A scroll closes it too.
        chart.locator("svg").tap()
        expect(page.get_by_role("tooltip")).to_be_visible()
        chart.locator("h3").tap()
        expect(page.get_by_role("tooltip")).to_be_hidden()


def test_a_report_is_whole_without_javascript_and_keeps_its_colours_in_print(browser, tmp_path):
    ring = synthetic_runs.round_robin([[], [0.6], [0.3, 0.8]])
    metrics = synthetic_runs.rows(**{f"</noscript>{MARKUP}": 1.0})
    report = sparring.report(
        synthetic_runs.write_run(tmp_path, pairings=ring, metrics=metrics, ending="stopped")
    )
    with visiting(browser, report.as_uri()) as page:
        titles = page.locator("main h3").all_text_contents()
        page.emulate_media(media="print")
        for coloured in (".legend .swatch", ".ramp"):
            expect(page.locator(coloured).first).to_have_css("print-color-adjust", "exact")
    with visiting(browser, report.as_uri(), PHONE, java_script_enabled=False) as page:
        assert page.locator("h3:visible").all_text_contents() == titles
        assert card(page, "Rating").locator("td").all_text_contents() == ["main", "20k", "190"]
        assert card(page, "Who beats whom").locator("td").all_text_contents()[:4] == ["@0", "", "0.4", "0.7"]
        assert "The population is cycling." in titles
        assert page.locator("img").count() == 0


COLOURS = """(states) => {
  const context = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const seen = (...layers) => {
    for (const colour of layers) [context.fillStyle = colour, context.fillRect(0, 0, 1, 1)];
    return [...context.getImageData(0, 0, 1, 1).data.slice(0, 3)];
  };
  const behind = (element) =>
    element ? [...behind(element.parentElement), getComputedStyle(element).backgroundColor] : ["white"];
  main.append(...states.map(pill));
  return [...main.querySelectorAll(".state, a, h1, h2, h3, p, dt, th, td, small, code")].map((element) =>
    [element.textContent, seen(getComputedStyle(element).color), seen(...behind(element))]);
}"""


def luminance(colour):
    """As WCAG 2 defines it."""
    share = np.array(colour) / 255
    return np.where(share <= 0.04045, share / 12.92, ((share + 0.055) / 1.055) ** 2.4) @ [
        0.2126,
        0.7152,
        0.0722,
    ]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_the_contrast_that_wcag_asks_for(scheme, browser, tmp_path):
    ring = synthetic_runs.round_robin([[], [0.6], [0.3, 0.8]])
    synthetic_runs.write_run(tmp_path / "run", pairings=ring, ending="crashed")
    with (
        serving(tmp_path, "127.0.0.1", 0) as address,
        visiting(browser, f"{address}&path=run", color_scheme=scheme) as page,
    ):
        for text, *colours in page.evaluate(COLOURS, ["training", "finished", "stopped", "crashed"]):
            dark, light = sorted(map(luminance, colours))
            assert (light + 0.05) / (dark + 0.05) >= 4.5, text


STORED = {
    "format-1/self_play": ["Entropy", "Rating"],
    "format-1-runs/nfsp": ["Q loss", "Average policy's loss"],
    "format-1-runs/sac": ["Q loss", "Entropy", "Temperature"],
    "format-1-runs/hosted": ["Policy loss", "Game length"],
    "format-1-runs/curiosity": ["Curiosity bonus"],
}


def test_real_runs_with_stages_other_algorithms_and_a_hosted_game_are_drawn(browser, tmp_path):
    for name in STORED:
        shutil.copytree(Path(__file__).parents[2] / "promises" / name, tmp_path / name)
    with serving(tmp_path, "127.0.0.1", 0) as address, visiting(browser, address) as page:
        for name, titles in STORED.items():
            page.goto(f"{address}&path={name}")
            expect(page.locator("h1")).to_have_text(Path(name).name)
            for title in titles:
                expect(card(page, title).locator("polyline").first).to_be_attached()
                expect(card(page, title).locator("figcaption p")).to_have_text(re.compile(r"\w\.$"))
            assert not [title for title in page.locator("figure h3").all_text_contents() if "/" in title]
            for stage in sparring.load_run(tmp_path / name).stage_names[1:]:
                expect(card(page, titles[0]).locator("svg")).to_contain_text(stage)
