"""The output folder."""

import json
from contextlib import suppress
from typing import Any

import jinja2

from paretofuse.report.content import Section
from paretofuse.report.fields import SCORE_FIELDS
from paretofuse.report.markdown import slug
from paretofuse.report.result import Result
from paretofuse.report.spreadsheet import to_csv
from paretofuse.report.sweep_result import SweepResult
from paretofuse.store import files

DEFAULT_FOLDER = "out"
CARD_FIELDS = (
    "name",
    "method",
    "winner",
    "protocol",
    "classes",
    *SCORE_FIELDS,
    "events",
    "detector",
    "licences",
    "versions",
)


def output_folder(asked: str | None, name: str) -> str:
    """Unasked, we never write over another experiment's results, nor over a user's own files."""
    if asked:
        return files.folder(asked)
    folder, attempt = files.locate(DEFAULT_FOLDER), 1
    while files.names_in(folder) and _owner(folder) != name:
        suffix = slug(name) if attempt == 1 else f"{slug(name)}-{attempt}"
        folder, attempt = files.locate(f"{DEFAULT_FOLDER}-{suffix}"), attempt + 1
    return folder


def check_writable(folder: str) -> None:
    """Better to learn this before the run than after it."""
    files.write(f"{folder}/.probe", b"")
    files.remove(f"{folder}/.probe")


def model_card(result: Result) -> dict[str, Any]:
    return {field: value for field, value in result.summary.items() if field in CARD_FIELDS}


def write_results(result: Result, sections: list[Section], model: dict[str, bytes]) -> None:
    for name, data in model.items():
        files.write(f"{result.out}/model/{name}", data)
    texts = {
        "predictions.csv": to_csv(result.predictions),
        "report.html": _page(name=result.name, sections=sections),
        "summary.json": json.dumps(result.summary, indent=2, ensure_ascii=False),
    }
    if isinstance(result, SweepResult):
        texts["sweep.csv"] = to_csv(result.cells)
    for name, text in texts.items():
        files.write(f"{result.out}/{name}", text.encode())


def _page(**content: Any) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("page.html.jinja").render(content)


def _owner(folder: str) -> str | None:
    if "summary.json" in files.names_in(folder):
        with suppress(ValueError, KeyError, TypeError):
            return json.loads(files.read(f"{folder}/summary.json"))["name"]
    return None
