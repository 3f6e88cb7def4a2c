"""The page's jobs, done in Chromium, give the Python API's numbers."""

import base64
import io
import re
import shutil
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import zoo
from helpers import TASK, cli, picture
from zoo.prediction.measures import changes
from zoo.render.drawing import heat_layer

expect = pytest.importorskip("playwright.sync_api").expect

EXAMPLE = Path(str(files("zoo_cli.web") / "static" / "example-a.png"))
# Each measure's factor on the page, and how far off it may be: its rounding, and one viewer.
SHOWN = {"share": (100, 0.15), "seen": (100, 0.9), "first_look": (0.001, 0.015)}
SHOWN_UNTIMED = {"share": (100, 0.15), "seen": (100, 0.9), "first_fixation": (1, 0.51)}
GIVE_FILE = """([kind, selector, name, text]) => {
    const files = new DataTransfer();
    files.items.add(new File([Uint8Array.from(atob(text), (c) => c.charCodeAt(0))], name));
    const options = { bubbles: true, cancelable: true, dataTransfer: files, clipboardData: files };
    const Kind = kind === "paste" ? ClipboardEvent : DragEvent;
    document.querySelector(selector).dispatchEvent(new Kind(kind, options));
}"""


def settle(page):
    page.wait_for_selector("main[data-state=idle]")


def choose(page, file, button="#open"):
    with page.expect_file_chooser() as chooser:
        page.click(button)
    chooser.value.set_files(file)
    settle(page)


def give(page, kind, file, selector="body"):
    page.evaluate(
        GIVE_FILE, [kind, selector, file.name, base64.b64encode(file.read_bytes()).decode()]
    )
    settle(page)


def pick_task(page, branch, task):
    page.select_option("#task", f'["{branch}","{task}"]')
    settle(page)


def drag(page, size, start, end, version="a"):
    """Between two pixels of a picture of `size`."""
    area = page.locator(f"#version-{version} .boxes").bounding_box()
    first, last = (
        (area["x"] + x * area["width"] / size[0], area["y"] + y * area["height"] / size[1])
        for x, y in (start, end)
    )
    page.mouse.move(*first)
    page.mouse.down()
    page.mouse.move(*last, steps=3)
    page.mouse.up()
    settle(page)


def download(page, button):
    with page.expect_download() as started:
        page.click(button)
    started.value.save_as(started.value.suggested_filename)
    return Path(started.value.suggested_filename)


def boxes(page):
    table = pd.read_csv(download(page, "#save-regions"))
    return {name: tuple(box) for name, *box in table.itertuples(index=False)}


def numbers(page, rows="tr[data-image=A]"):
    """By region and measure. A dash is NaN."""
    texts = page.locator(f"{rows} .number").all_text_contents()
    values = [re.sub(r"[^\d.-]", "", text.replace("−", "-")) or "nan" for text in texts]
    return np.array(values, float).reshape(-1, 3)


def check_table(page, table, rows="tr[data-image=A]", shown=SHOWN, ending=""):
    for column, (name, (factor, error)) in zip(numbers(page, rows).T, shown.items(), strict=True):
        np.testing.assert_allclose(column, factor * table[name + ending], atol=error)


def heat_error(page, density, version="a"):
    """The mean difference in levels between the page's layer and that of `density`."""
    url = page.get_attribute(f"#version-{version} .heat:visible", "src")
    shown = Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))
    small = [
        np.asarray(layer.resize((12, 8), Image.Resampling.BOX), float)
        for layer in (shown, heat_layer(density, shown.size))
    ]
    return np.abs(small[0] - small[1]).mean()


@pytest.fixture
def first(scenes):
    return Path(shutil.copy(scenes["freeview"] / "images" / "scene000.png", "first.png"))


@pytest.fixture
def second(scenes):
    return Path(shutil.copy(scenes["freeview"] / "images" / "scene001.png", "second.png"))


def test_it_opens_with_the_example_and_follows_the_time_and_the_task(page, model):
    regions = boxes(page)
    assert list(regions) == ["Logo", "Headline", "Button", "Boat"]
    check_table(page, model.regions(EXAMPLE, regions))
    whole = numbers(page)

    page.fill("#seconds", "0.8")
    settle(page)
    check_table(page, model.regions(EXAMPLE, regions, seconds=0.8))
    assert numbers(page)[:, 1].sum() < whole[:, 1].sum()
    assert heat_error(page, model.heatmap(EXAMPLE, seconds=0.8)) < 2

    pick_task(page, "search", TASK)
    check_table(
        page, model.regions(EXAMPLE, regions, task=TASK, branch="search"), shown=SHOWN_UNTIMED
    )
    expect(page.locator("#seconds")).to_be_disabled()
    expect(page.locator("#limits")).to_contain_text("not how long they last")


def test_a_picture_is_chosen_dropped_or_pasted(page, model, first, second):
    maps = {file: model.heatmap(file) for file in (first, second)}
    choose(page, first)
    assert heat_error(page, maps[first]) < 2 < heat_error(page, maps[second])
    expect(page.locator("#no-regions")).to_be_visible()
    give(page, "dragover", second)
    give(page, "drop", second, "#drop [data-slot='0']")
    assert heat_error(page, maps[second]) < 2
    expect(page.locator("#drop")).to_be_hidden()
    give(page, "paste", first)
    assert heat_error(page, maps[first]) < 2
    expect(page.locator("#version-a .photo")).to_have_js_property(
        "naturalWidth", maps[first].shape[1]
    )


def test_regions_are_drawn_named_moved_and_deleted(page, model, first):
    size, name = Image.open(first).size, '<img src="x"> =1+1'
    choose(page, first)
    drag(page, size, (120, 100), (40, 30))
    page.keyboard.type(name)
    assert boxes(page) == {name: (40, 30, 80, 70)}
    assert page.text_content(".tag") == name

    drag(page, size, (60, 60), (90, 80))
    drag(page, size, (150, 120), (200, 150))  # Its corner.
    assert boxes(page) == {name: (70, 50, 130, 100)}
    check_table(page, model.regions(first, boxes(page)))
    page.click(".delete")
    expect(page.locator(".box")).to_have_count(0)
    expect(page.locator("#no-regions")).to_be_visible()


def test_regions_work_by_keyboard_alone(page, model, first):
    choose(page, first)
    page.focus("#opacity")
    for key in ("Tab", "Enter", "a", "Enter"):
        page.keyboard.press(key)
    x, y, width, height = boxes(page)["a"]
    page.focus("#version-a .save")
    for key in ("Tab", "ArrowLeft", "ArrowLeft", "Shift+ArrowDown"):
        page.keyboard.press(key)
    settle(page)
    step = -(-Image.open(first).width // 100)
    assert boxes(page) == {"a": (x - 2 * step, y, width, height + step)}
    check_table(page, model.regions(first, boxes(page)))

    page.press("#add-region", "Enter")
    page.keyboard.type("a")
    assert list(boxes(page)) == ["a", "a 2"]
    page.press(".box >> nth=0", "Delete")
    expect(page.locator("#status")).to_have_text("Deleted a.")
    expect(page.locator("#add-region")).to_be_focused()


def test_two_versions_download_what_zoo_regions_reads_and_writes(page, model, run, first, second):
    size = Image.open(first).size
    choose(page, [first, second])
    drag(page, size, (20, 20), (140, 120), "b")
    before, after = (model.regions(file, boxes(page)) for file in (first, second))
    check_table(page, before)
    check_table(page, after, "tr[data-image=B]:not(.change)")
    check_table(page, changes(after, before), "tr.change", ending="_change")

    page.uncheck("#together")
    drag(page, size, (60, 60), (160, 90), "b")
    regions, table = download(page, "#save-regions"), download(page, "#save-table")
    assert pd.read_csv(regions).set_index("image").x.to_dict() == {first.name: 20, second.name: 120}
    cli("regions", run, first, second, "--regions", regions, "-o", "out", "--precision", "fp32")
    assert table.read_text() == Path("out/attention.csv").read_text()

    page.click("#version-a .remove")
    settle(page)
    check_table(page, model.regions(second, {"Region": (120, 50, 120, 100)}))


def test_regions_keep_their_place_on_a_version_of_twice_the_size(page):
    choose(page, picture("small.png", (200, 100)))
    drag(page, (200, 100), (20, 10), (100, 60))
    page.click("#compare")
    give(page, "paste", picture("large.png", (400, 200)))
    assert download(page, "#save-regions").read_text().splitlines()[1:] == [
        "Region,20,10,80,50,small.png",
        "Region,40,20,160,100,large.png",
    ]


def test_scanpaths_play_in_real_time(page, model, first):
    choose(page, first)
    page.fill("#seconds", "1.2")
    settle(page)
    simulated = model.simulate(first, seconds=1.2).query("subject <= 4")
    rings = page.locator("#version-a .paths circle")
    page.evaluate("window.now = 0; performance.now = () => window.now; null")
    page.click("#play")
    for now in (0, 600):
        page.evaluate("now => window.now = now", now)
        expect(rings.locator("visible=true")).to_have_count(int((simulated.onset <= now).sum()))
    page.evaluate("window.now = 1200")
    expect(page.locator("#play")).to_have_text("Play")
    centres = rings.evaluate_all("all => all.map((c) => [c.cx.baseVal.value, c.cy.baseVal.value])")
    np.testing.assert_allclose(centres, simulated[["x", "y"]], atol=0.06)
    assert download(page, "#version-a .save").name == "first.scanpaths.png"


def test_the_overlay_fades_on_the_page_and_in_its_download(page, first):
    choose(page, first)
    photo, gaps = np.asarray(Image.open(first).convert("RGB"), float), {}
    for percent in (100, 50, 0):
        page.fill("#opacity", str(percent))
        expect(page.locator("#version-a .heat")).to_have_css("opacity", f"{percent / 100:g}")
        saved = np.asarray(Image.open(download(page, "#version-a .save")))
        gaps[percent] = np.abs(saved - photo).mean()
    assert gaps[100] > 20 and gaps[50] == pytest.approx(gaps[100] / 2, abs=1) and gaps[0] == 0


def test_a_model_of_maps_alone_says_what_it_cannot_give(page, map_run):
    page.select_option("#model", str(map_run))
    settle(page)
    pick_task(page, "saliency", TASK)
    other = zoo.load(map_run, "cpu", "fp32")
    assert heat_error(page, other.predict(EXAMPLE, TASK).density) < 2
    shares = 100 * other.regions(EXAMPLE, boxes(page), task=TASK).share
    np.testing.assert_allclose(numbers(page)[:, 0], shares, atol=0.15)
    assert np.isnan(numbers(page)[:, 1:]).all()
    expect(page.locator("#limits")).to_contain_text("no scanpaths and no viewing time")
    expect(page.locator("#play")).to_be_disabled()
    expect(page.locator("#words")).to_be_hidden()


def test_a_far_task_is_refused_and_a_download_is_asked_for_and_shown(page, model, remote, first):
    words = "<b>boil</b> an egg"
    choose(page, first)
    page.fill("#words", words)
    page.press("#words", "Enter")
    expect(page.locator("#alert")).to_contain_text(f"'{words}' is far from all")
    expect(page.locator("#version-a .heat")).to_be_hidden()

    page.click("button:text('Use faraway')")
    expect(page.locator("#problem")).to_contain_text("must be downloaded first (4 MB)")
    assert remote.requests == 0
    page.click("button:text('Download faraway')")
    expect(page.locator("#progress")).to_contain_text("2 of 4 MB")
    remote.finish.set()

    page.click("button:text('Predict anyway')")
    settle(page)
    assert heat_error(page, model.predict(first, words, "saliency", any_task=True).density) < 2
    expect(page.locator("#model")).to_have_value("faraway")
    expect(page.locator("#messages > :visible")).to_have_count(0)


def test_a_long_page_asks_how_it_is_seen(page, model):
    choose(page, tall := picture("tall.png", (100, 420)))
    expect(page.locator("#problem")).to_contain_text("too tall")
    page.click("button:text('Scrolled on a phone')")
    page.click("#add-region")
    settle(page)
    check_table(page, model.regions(tall, boxes(page), viewport="390x844"))


def test_errors_show_on_the_page_and_the_work_stays(page, client):
    before = numbers(page)
    Path("notes.png").write_text("not a picture")
    choose(page, "notes.png")
    expect(page.locator("#alert")).to_contain_text(re.compile("notes.png was not .* PNG or a JPEG"))
    with Path("huge.png").open("wb") as file:
        file.truncate(50_000_001)
    page.set_input_files("#file", "huge.png")
    expect(page.locator("#problem")).to_contain_text("over the limit of 50 MB")
    np.testing.assert_array_equal(numbers(page), before)

    page.route("**/api/view", lambda route: route.abort())
    page.fill("#seconds", "1")
    expect(page.locator("#problem")).to_contain_text("Start it again with zoo serve")
    page.unroute("**/api/view")
    for seed in range(70):  # The server forgets the example, and the page sends it again.
        client.post("/api/pictures", content=picture("other.png", (8, 8), seed).read_bytes())
    page.click("button:text('Try again')")
    settle(page)
    assert np.isfinite(numbers(page)[:, :2]).all()


def test_nothing_overflows_a_narrow_window(page):
    page.set_viewport_size({"width": 340, "height": 700})
    page.click("#compare")
    page.click("#version-b .example")
    settle(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    assert page.locator("#version-b .canvas").bounding_box()["width"] > 300
