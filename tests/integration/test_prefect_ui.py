"""A finished run, as a person sees it in a browser."""

import re

import pytest
from playwright.sync_api import expect, sync_playwright

from paretofuse.report.naming import slug
from tests.support import edit_table, program, table_experiment

MARKUP = "*a* | [b](c) <i>d</i>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture
def page(prefect_ui):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)
        page = browser.new_page(base_url=prefect_ui, viewport={"width": 1400, "height": 1600})
        page.route(
            lambda url: not url.startswith((prefect_ui, "file:")), lambda route: route.abort()
        )
        expect.set_options(timeout=60_000)
        yield page
        browser.close()


def test_a_run_shows_named_steps_and_its_artifacts(tmp_path, launch, ui_output, prefect_api, page):
    experiment = table_experiment(tmp_path)
    edit_table(tmp_path / "manifest.csv", lambda rows: rows.replace({"a": MARKUP}))
    result = launch(experiment, overrides={"recipe": "paper", "name": "In the UI"})

    def ask(what, query):
        return prefect_api.post(f"/{what}/filter", json=query).json()

    page.goto("/")
    page.wait_for_url("**/login*")
    page.goto(next(word for word in ui_output.split() if word.startswith("file:")))
    page.wait_for_url("**/dashboard*")

    (run,) = ask("flow_runs", {"flow_runs": {"name": {"any_": ["In the UI"]}}})
    assert ask("logs", {"logs": {"flow_run_id": {"any_": [run["id"]]}}})
    page.goto(f"/v2/runs/flow-run/{run['id']}")
    expect(
        page.get_by_text(re.compile(r"Select features for ensemble: fold \d")).first
    ).to_be_visible()

    found = ask("artifacts", {"artifacts": {"flow_run_id": {"any_": [run["id"]]}}})
    ids = {
        artifact["key"].removeprefix(f"{slug('In the UI')}-"): artifact["id"] for artifact in found
    }
    page.goto(f"/v2/artifacts/artifact/{ids['scores']}")
    expect(page.get_by_role("row", name="This model")).to_contain_text(f"{100 * result.uar:.1f}")
    page.goto(f"/v2/artifacts/artifact/{ids['confusion-matrix']}")
    expect(page.get_by_role("cell", name=MARKUP, exact=True).first).to_be_visible()
    page.goto(f"/v2/artifacts/artifact/{ids['pareto-front']}")
    plot = page.get_by_role("img", name="feature selection")
    expect(plot).to_be_visible()
    assert plot.evaluate("image => image.naturalWidth") > 300
