"""The manual and the schema say the same."""

import re
import tomllib
from pathlib import Path

import pytest

from paretofuse.evolution.catalog import ALGORITHMS
from paretofuse.experiment.events import EventSettings
from paretofuse.experiment.loading import validate
from paretofuse.experiment.schema import CorpusSettings, EvaluationSettings
from paretofuse.experiment.space import read_space
from paretofuse.features.catalog import EXTRACTORS
from paretofuse.fusion.catalog import RULES
from paretofuse.learners.catalog import LEARNERS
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


def test_every_component_and_key_is_in_the_reference():
    catalogs = EXTRACTORS, LEARNERS, ALGORITHMS, RULES
    components = [(name, catalog[name]) for catalog in catalogs for name in catalog.names()]
    schemas = [
        CorpusSettings,
        EvaluationSettings,
        EventSettings,
        *(schema for _, schema in components),
    ]
    words = {name for name, _ in components}.union(*(schema.model_fields for schema in schemas))
    reference = "".join(PAGES.values())
    assert sorted(word for word in words if f"`{word}`" not in reference) == []


@pytest.mark.parametrize("example", EXAMPLES)
def test_the_pages_toml_is_valid_within_an_experiment(example):
    block, whole = tomllib.loads(EXAMPLES[example]), tomllib.loads(CLIP_EXPERIMENT)
    added = {key: whole[key] | block.get(key, {}) for key in ("corpus", "modalities")}
    validate({"name": example} | block if "events" in block else whole | block | added, example)
    if "sweep" in block:
        read_space(block["sweep"], example)
