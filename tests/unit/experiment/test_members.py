"""Fusion levels, and what `check` says of members that do not suit their data."""

import tomllib

import pytest

from paretofuse.api.launch import make_request
from paretofuse.errors import InputError
from paretofuse.experiment.loading import validate
from paretofuse.runs.plans import plan_sweep, plan_training
from tests.support import edit_table, planned_run, table_experiment

EXPERIMENT = """
name = "kinds"
recipe = "baseline"
corpus = { manifest = "manifest.csv", label = "label", group = "speaker" }
modalities.a = { extractor = "table", path = "a.csv" }
modalities.b = { extractor = "table", path = "b.csv" }
modalities.frames = { extractor = "frames" }
modalities.steps = { extractor = "sequence-table", path = "steps.csv" }
"""


def load(text):
    return validate(tomllib.loads(EXPERIMENT) | tomllib.loads(text), "study.toml")


def plan(experiment, kind=plan_training, **overrides):
    return planned_run(
        make_request(experiment, store=experiment.parent / "store", overrides=overrides), kind
    )


@pytest.mark.parametrize(
    ("level", "expected"),
    [
        ("late", {"a": "logistic a", "b": "logistic b"}),
        ("early", {"early-fusion": "logistic a b"}),
        ("mid", {"mid-fusion": "mid-level a b"}),
        (
            "multi",
            {"a": "logistic a", "b": "logistic b"}
            | {"early-fusion": "logistic a b", "mid-fusion": "mid-level a b"},
        ),
    ],
)
def test_a_level_shapes_the_ensemble(level, expected):
    ensemble = load(f'use = ["a", "b"]\nfusion.level = "{level}"').ensemble
    assert {name: " ".join([m.learner, *m.inputs]) for name, m in ensemble.items()} == expected


def test_with_one_modality_early_fusion_is_late_fusion():
    assert load('use = ["a"]\nfusion.level = "early"').ensemble == load('use = ["a"]').ensemble


def test_a_network_on_images_stays_beside_the_joined_members():
    assert list(load('recipe = "paper"\nfusion.level = "mid"').ensemble) == [
        "frames-cnn",
        "mid-fusion",
    ]


@pytest.mark.parametrize(
    ("member", "message"),
    [
        ('learner = "hmm", inputs = ["a"]', "hmm takes sequences, but a holds vectors"),
        ('learner = "esn", inputs = ["steps", "frames"]', "but frames holds images"),
        ('learner = "cnn", inputs = ["steps"]', "cnn takes one modality of images"),
        ('learner = "rbf", inputs = ["a"], window = 3', "`window` takes sequences"),
        ('learner = "hmm", inputs = ["steps"], window = 3', "Remove `window`"),
        ('learner = "esn", inputs = ["steps"], select = true', "Remove `select`"),
        ('learner = "mlp", inputs = ["a"], reducer = "som"', "Add `components`"),
        ('learner = "RandomForest", inputs = ["a"]', "Did you mean 'RandomForestClassifier'"),
        ('learner = "SVC", inputs = ["a"], params.c = 1', "params: SVC has no .* mean 'C'"),
        ('learner = "OneVsRestClassifier", inputs = ["a"]', "needs 'estimator' in `params`"),
        (
            'learner = "BaggingClassifier", inputs = ["a"], params.estimator.learner = "os.system"',
            "scikit-learn has no classifier 'os.system'",
        ),
    ],
)
def test_a_member_that_cannot_work_is_refused(member, message):
    with pytest.raises(InputError, match=rf"members\.m.*{message}"):
        load(f"members.m = {{ {member} }}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('fusion.architecture = "cdt"', "fusion.architecture: .*Give one a `window`"),
        ('fusion = { architecture = "fct", level = "mid" }', "fct is early fusion"),
        ('fusion.over_time = "svm"', "fusion.over_time: Input should be 'vote'"),
        ('search.learner = "GausianNB"', "search.learner: .*Did you mean 'GaussianNB'"),
        ("search.params.C = 1", "search.params: these are for a scikit-learn classifier"),
        ('search = { learner = "SVC", params.gama = 1 }', "Did you mean 'gamma'"),
        (
            'fusion.level = "early"\nmembers.x = { learner = "mlp", inputs = ["a"] }\n'
            'members.y = { learner = "rbf", inputs = ["b"] }',
            "fusion: early fusion trains one learner, but the members x, y",
        ),
    ],
)
def test_keys_that_do_not_fit_together_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_a_network_that_is_far_too_large_is_pointed_out(tmp_path):
    experiment, member = table_experiment(tmp_path), {"learner": "mlp", "inputs": ["left"]}
    assert plan(experiment, members={"m": member}).plan.notices == []
    (notice,) = plan(experiment, members={"m": member | {"hidden": 1000}}).plan.notices
    assert "m is far too large for 96 samples: it has about 11,004 weights" in notice
    swept = plan(
        experiment, plan_sweep, members={"m": member}, sweep={"members.m.hidden": [8, 1000]}
    )
    assert swept.plan.notices == [notice]


@pytest.mark.parametrize(
    ("votes", "overrides", "message"),
    [
        (lambda t: ["", *t.label[1:]], {"corpus.raters": ["r"]}, "no rater has voted on line 2"),
        (lambda t: ["A", *t.label[1:]], {"corpus.raters": ["r"]}, "holds 'A' and 'a'"),
        (lambda t: t.label, {"corpus.raters": ["r", "q"]}, r"no column 'q' \(for corpus.raters"),
        (lambda t: "", {"evaluation.unit": "group"}, "s0, s1, s2, s3 has more than one class"),
        (lambda t: "", {"evaluation.unit": "group", "corpus.group": "none"}, "are no groups"),
    ],
)
def test_labels_that_cannot_be_used_as_asked_are_refused(tmp_path, votes, overrides, message):
    experiment = table_experiment(tmp_path)
    edit_table(tmp_path / "manifest.csv", lambda table: table.assign(r=votes))
    with pytest.raises(InputError, match=message):
        plan(experiment, **overrides)


def test_more_repeats_and_another_unit_keep_what_is_trained(tmp_path):
    experiment = table_experiment(tmp_path, speakers=8)
    edit_table(tmp_path / "manifest.csv", lambda t: t.assign(label=t.speaker < "s4"))

    def trained(**evaluation):
        stages = plan(experiment, evaluation=evaluation).plan.graph.stages
        return {key for key, stage in stages.items() if stage.step.startswith("Train")}

    assert trained() == trained(unit="group") < trained(repeats=2)


def test_early_fusion_of_auto_joins_each_of_its_learners():
    ensemble = load('recipe = "auto"\nuse = ["a", "steps"]\nfusion.level = "early"').ensemble
    assert {name: member.inputs for name, member in ensemble.items()} == {
        "early-esn": ["steps"],
        "early-kernel": ["a", "steps"],
        "early-logistic": ["a", "steps"],
    }
