"""The page and the notebook's display, in a browser."""

from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.integration.test_prefect_ui import QUIET
from tests.support import AWKWARD_LABELS, awkward_experiment, program

CLIPPED_TEXTS = """texts => texts.filter(text => {
    const own = text.getBoundingClientRect(), sheet = text.ownerSVGElement.getBoundingClientRect();
    return own.left < sheet.left - 1 || own.right > sheet.right + 1 || own.bottom > sheet.bottom + 1
}).map(text => text.textContent)"""


@pytest.fixture(scope="module")
def auto(tmp_path_factory, inline):
    experiment = awkward_experiment(tmp_path_factory.mktemp("report"))
    return inline(experiment, overrides={"recipe": "auto", "name": "<b>A & B</b>"})


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)
        page = browser.new_page()
        page.route("http*://**", lambda route: route.abort())
        yield page
        browser.close()


def test_the_page_stands_alone_fits_any_screen_and_shows_labels_as_text(auto, page):
    labels = list(AWKWARD_LABELS.values())
    asked, report = [], Path(auto.out, "report.html")
    page.on("request", lambda request: asked.append(request.url))
    page.goto(report.as_uri())
    assert asked == [report.as_uri()]
    assert page.locator("script, img, b, link, iframe").count() == 0
    assert page.locator("h1").inner_text() == "<b>A & B</b>"
    assert set(labels) <= set(page.locator("td").all_text_contents())
    assert {labels[1], labels[3]} <= set(page.locator("svg text").all_text_contents())
    assert page.locator("p").first.inner_text().startswith("On 4 speakers that it had never seen")
    assert page.locator("svg text").evaluate_all(CLIPPED_TEXTS) == []
    page.locator("summary").click()
    for width in 320, 768, 1400:
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_every_figure_and_table_links_to_a_file_of_its_own(auto, page):
    page.goto(Path(auto.out, "report.html").as_uri())
    links = page.locator(".source a").evaluate_all("all => all.map(a => a.getAttribute('href'))")
    assert len(set(links)) == page.locator("svg, table").count() > 10
    assert {Path(auto.out, link) for link in links} == {
        file for folder in ("figures", "tables") for file in Path(auto.out, folder).iterdir()
    }


def test_a_notebook_shows_the_answer_and_keeps_its_own_look(auto, page):
    neighbour = "<table><tr><td id='other'>another cell's output</td></tr></table>"
    style = "cell => JSON.stringify({...getComputedStyle(cell)})"
    page.set_content(neighbour)
    before = page.locator("#other").evaluate(style)
    page.set_content(neighbour + auto._repr_html_())
    assert page.locator("#other").evaluate(style) == before
    assert page.locator("style, script, b").count() == 0
    assert f"reaches {auto.uar:.1%}" in page.locator("strong").inner_text()
    assert page.locator("img").evaluate("image => image.naturalWidth") > 300
