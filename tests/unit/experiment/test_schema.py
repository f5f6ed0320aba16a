import pytest

from paretofuse.errors import InputError
from paretofuse.experiment.loading import read_document, validate
from tests.support import CLIP_EXPERIMENT, write


@pytest.fixture
def load(tmp_path):
    def load(*overrides, text=CLIP_EXPERIMENT):
        path = str(write(tmp_path / "study.toml", text))
        return validate(read_document(path, overrides), "study.toml")

    return load


def test_all_problems_are_listed_at_once_with_their_near_matches(load):
    with pytest.raises(InputError) as caught:
        load(
            "recipee=paper",
            "search.populaton=3",
            "search.generations=0",
            "modalities.audio.feature_set=emobas",
            "modalities.frames.sise=3",
            "modalities.markers.extractor=marker",
            "fusion.rule=prodcut",
            "learners.cnn.epoch=1",
        )
    assert sorted(problem.removeprefix("study.toml: ") for problem in caught.value.problems) == [
        "fusion.rule: no rule is called 'prodcut'. Did you mean 'product'?",
        "learners.cnn.epoch: unknown key. Did you mean 'epochs'?",
        "modalities.audio.feature_set: openSMILE has no set 'emobas'. Did you mean 'emobase'?",
        "modalities.frames.sise: unknown key. Did you mean 'size'?",
        "modalities.markers.extractor: no extractor is called 'marker'. Did you mean 'markers'?",
        "recipee: unknown key. Did you mean 'recipe'?",
        "search.generations: Input should be greater than or equal to 1, not 0.",
        "search.populaton: unknown key. Did you mean 'population'?",
    ]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ('use=["audoi"]', "use: no modality is called 'audoi'. Did you mean 'audio'?"),
        ('members.m={inputs=["audio"], learner="cnn"}', "members.m: cnn takes one modality of"),
        ('members.m={inputs=["audio"]}', "members.m.learner: this key is required"),
        ('corpus={manifest="m.csv", label="x"}', 'corpus.group: this key is required.*"none"'),
        ("learners.pareto-ensemble.hidden=[9, 2]", r"hidden must be \[low, high\]"),
        ("search=3", "search: Input should be"),
        ("name.first=3", "name is a single value"),
        ("seed", "write KEY=VALUE"),
    ],
)
def test_a_wrong_setting_is_named(load, override, message):
    with pytest.raises(InputError, match=message):
        load(override)


def test_broken_toml_is_named_with_its_line(load):
    with pytest.raises(InputError, match=r"study\.toml is not valid TOML.*line 2"):
        load(text='name = "a"\nrecipe = paper\n')


def test_overrides_take_toml_values_or_bare_words_and_the_last_one_wins(load):
    experiment = load("seed=1", "seed=7", "fusion.rule=vote", 'use=["audio"]', "name=a b=c")
    assert (experiment.seed, experiment.fusion.rule, experiment.name) == (7, "vote", "a b=c")
    assert list(experiment.used) == ["audio"]


def test_the_paper_recipe(load):
    experiment = load("learners={}")
    ensemble, cnn = experiment.ensemble.values()
    assert (ensemble.inputs, ensemble.components, ensemble.select) == (
        ["audio", "markers"],
        50,
        True,
    )
    assert (cnn.learner, cnn.inputs) == ("cnn", ["frames"])
    assert (experiment.fusion.rule, experiment.evaluation.metric) == ("svm", "accuracy")


def test_the_baseline_recipe(load):
    experiment = load("recipe=baseline")
    assert {member.learner for member in experiment.ensemble.values()} == {"logistic"}
    assert (experiment.fusion.rule, experiment.evaluation.metric) == ("product", "uar")


def test_own_members_replace_the_recipes_and_outrank_the_learners_table(load):
    experiment = load(
        'members.m={inputs=["audio", "markers"], learner="mlp", epochs=7}',
        "learners.mlp={epochs=9, hidden=3}",
    )
    assert [(m.epochs, m.hidden) for m in experiment.ensemble.values()] == [(7, 3)]
    assert list(experiment.used) == ["audio", "markers"]


@pytest.mark.parametrize(
    "override",
    [
        "search.generations=7\nsearch.population=8",
        "recipe=auto\nsearch.population=8",
        "search.generations=7\n[fusion]",
        "[search]\ngenerations=7",
    ],
)
def test_a_second_line_in_one_override_is_refused(load, override):
    with pytest.raises(InputError, match="Give each KEY=VALUE a --set of its own"):
        load(override)


def test_one_value_of_an_override_may_span_lines(load):
    assert list(load('use=[\n"audio",\n"frames"]\n').used) == ["audio", "frames"]
