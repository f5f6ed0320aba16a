"""The manual and the schema say the same."""

import re
import tomllib
from pathlib import Path

import pytest

from docs.reference import current_page
from paretofuse.experiment.loading import validate
from paretofuse.experiment.space import read_space
from tests.support import CLIP_EXPERIMENT

ROOT = Path(__file__).parents[2]
PAGES = {
    path.name: path.read_text(encoding="utf-8")
    for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
}
EXAMPLES = {
    f"{page}-{number}": block
    for page, text in PAGES.items()
    for number, block in enumerate(re.findall(r"```toml\n(.*?)```", text, re.DOTALL))
    if not block.startswith("[project")  # a package's own pyproject.toml
}


def test_the_reference_is_what_the_schemas_give():
    assert PAGES["experiment.md"] == current_page(), "Run docs/reference.py."


@pytest.mark.parametrize("example", EXAMPLES)
def test_the_pages_toml_is_valid_within_an_experiment(example):
    block, whole = tomllib.loads(EXAMPLES[example]), tomllib.loads(CLIP_EXPERIMENT)
    added = {key: whole[key] | block.get(key, {}) for key in ("corpus", "modalities")}
    validate({"name": example} | block if "events" in block else whole | block | added, example)
    if "sweep" in block:
        read_space(block["sweep"], example)
