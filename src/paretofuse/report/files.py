"""The output folder."""

import json
from contextlib import suppress

from paretofuse.report.content import Section
from paretofuse.report.exhibits import CELLS, exhibits, write_exhibits
from paretofuse.report.markdown import slug
from paretofuse.report.page import page
from paretofuse.report.result import Result
from paretofuse.report.spreadsheet import to_csv
from paretofuse.report.sweep_result import SweepResult
from paretofuse.store import files

DEFAULT_FOLDER = "out"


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


def write_results(result: Result, sections: list[Section], model: dict[str, bytes]) -> None:
    for name, data in model.items():
        files.write(f"{result.out}/model/{name}", data)
    shown = dict(exhibits(sections))
    if isinstance(result, SweepResult):
        shown[CELLS] = to_csv(result.cells).encode()
    paths = write_exhibits(result.out, shown)
    result.diverted = [path for wanted, path in paths.items() if path != wanted]
    texts = {
        "predictions.csv": to_csv(result.predictions),
        "report.html": page(result.name, sections, paths),
        "summary.json": json.dumps(result.summary, indent=2, ensure_ascii=False),
    }
    for name, text in texts.items():
        files.write(f"{result.out}/{name}", text.encode())


def _owner(folder: str) -> str | None:
    if "summary.json" in files.names_in(folder):
        with suppress(ValueError, KeyError, TypeError):
            return json.loads(files.read(f"{folder}/summary.json"))["name"]
    return None
