"""The manual and the schema say the same."""

import re
import tomllib
from pathlib import Path

import pytest

from paretofuse.evolution.catalog import ALGORITHMS
from paretofuse.experiment.loading import validate
from paretofuse.experiment.schema import CorpusSettings, EvaluationSettings
from paretofuse.experiment.space import read_space
from paretofuse.features.catalog import EXTRACTORS
from paretofuse.fusion.catalog import RULES
from paretofuse.learners.catalog import LEARNERS
from tests.support import CLIP_EXPERIMENT

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", "docs/corpus.md", "docs/experiment.md", "docs/sweeps.md"]


def test_every_component_and_key_is_in_the_reference():
    catalogs = EXTRACTORS, LEARNERS, ALGORITHMS, RULES
    components = [(name, catalog[name]) for catalog in catalogs for name in catalog.names()]
    schemas = [CorpusSettings, EvaluationSettings, *(schema for _, schema in components)]
    words = {name for name, _ in components}.union(*(schema.model_fields for schema in schemas))
    reference = (ROOT / "docs/experiment.md").read_text(encoding="utf-8")
    assert sorted(word for word in words if f"`{word}`" not in reference) == []


@pytest.mark.parametrize("page", PAGES)
def test_the_pages_toml_is_valid_within_an_experiment(page):
    blocks = re.findall(r"```toml\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    assert blocks
    for block in map(tomllib.loads, blocks):
        whole = tomllib.loads(CLIP_EXPERIMENT)
        corpus = whole["corpus"] | block.get("corpus", {})
        validate(whole | block | {"corpus": corpus}, page)
        if "sweep" in block:
            read_space(block["sweep"], page)
