"""The manual agrees with the schema, the command line and itself."""

import re
import tomllib
from contextlib import chdir
from pkgutil import resolve_name

import pytest
from typer.main import get_command

from docs.reference import current_page
from paretofuse.cli.commands import app
from paretofuse.experiment.loading import read_document, validate
from paretofuse.experiment.space import read_space
from tests.manual import PAGES, PATHS, ROOT, blocks, commands
from tests.support import CLIP_EXPERIMENT

EXAMPLES = {
    f"{page}-{number}": block
    for page in PAGES
    for number, block in enumerate(blocks("toml", page))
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


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.toml")), ids=lambda path: path.name)
def test_an_example_is_a_valid_experiment(path):
    experiment = validate(read_document(str(path), []), str(path))
    assert not experiment.sweep or read_space(experiment.sweep, str(path)).axes


@pytest.mark.parametrize("words", [each for page in PAGES for each in commands(page)], ids=" ".join)
def test_a_command_has_the_options_and_examples_that_the_manual_gives_it(words, tmp_path):
    (tmp_path / "experiment.toml").touch()
    command, rest = get_command(app), list(words)
    while hasattr(command, "commands"):
        command = command.commands[rest.pop(0)]
    with chdir(tmp_path):
        command.make_context("paretofuse", rest)
    assert all((ROOT / word).exists() for word in words if re.fullmatch(r"examples/.*toml", word))


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_to_a_file_and_a_heading(page):
    folder, broken = PATHS[page].parent, []
    for target, heading in re.findall(r"\]\((?!http)([^#)]*)#?([^)]*)\)", PAGES[page]):
        path = folder / (target or page)
        if not path.exists() or (heading and heading not in anchors(PAGES[path.name])):
            broken.append(f"{target}#{heading}")
    assert broken == []


def anchors(text):
    titles = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def test_the_architecture_names_only_files_and_classes_that_exist():
    page = "architecture.md"
    package = ROOT / "src" / "paretofuse"
    source = "".join(path.read_text(encoding="utf-8") for path in package.rglob("*.py"))
    paths = re.findall(r"`((?:[a-z]+/)+(?:\w+\.py)?)`", PAGES[page])
    classes = re.findall(r"`([A-Z][a-z]\w+)[`.\[]", PAGES[page])
    assert [path for path in paths if not (package / path).exists()] == []
    assert [name for name in classes if not re.search(rf"^class {name}\b", source, re.M)] == []


# What the manual of a release has shown beside its examples. These must never move.
RELEASED_NAMES = """
    corpus.crickets:write_crickets evolution.catalog:SearchSettings
    evolution.island:Island.contestants evolution.island:Island.settle
    features.base:ClipExtractor features.catalog:ClipSettings
    fusion.base:Rule fusion.base:TrainedRule fusion.catalog:RuleSettings
    fusion.templates:DecisionTemplates learners.base:FuzzyLearner learners.base:Learner
    learners.base:SequenceLearner learners.by_name:TRUSTED learners.catalog:LearnerSettings
    learners.delta:DeltaNetwork learners.echo:EchoStateNetwork learners.fuzzy_svm:FuzzySvm
    learners.hmm:HmmClassifier learners.kernel:KernelMachine learners.mid_level:MidLevelNetwork
    learners.rbf:RbfNetwork learners.unsupervised:Oja learners.unsupervised:OnlineKMeans
    learners.unsupervised:SelfOrganisingMap
"""


@pytest.mark.parametrize("address", RELEASED_NAMES.split())
def test_a_name_that_a_released_manual_shows_is_still_defined_there(address):
    module = f"paretofuse.{address.partition(':')[0]}"
    assert getattr(resolve_name(f"paretofuse.{address}"), "__module__", module) == module
