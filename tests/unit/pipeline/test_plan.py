"""Keys follow content: change one thing, and only what depends on it gets a new key."""

import pytest

from paretofuse.api.launch import make_request
from paretofuse.errors import InputError
from tests.support import (
    clip_experiment,
    edit_table,
    planned_run,
    sound_file,
    table_experiment,
    tone,
    write,
)

EXTRACTION = {"Extract audio", "Extract frames", "Extract markers"}
RESULTS = {"Compare scores", "Score", "Score without each modality", "Bundle the model"}
RESULTS |= {"Rank the columns"}


@pytest.fixture
def experiment(tmp_path, clips):
    return clip_experiment(tmp_path / "study", clips)


def steps_by_key(experiment, *overrides):
    job = planned_run(
        make_request(experiment, store=experiment.parent / "store", overrides=overrides)
    )
    return {stage.key: stage.step for stage in job.plan.graph.with_ancestors(job.plan.output_keys)}


def changed(before, after):
    return {step for key, step in after.items() if key not in before}


def problems_of(experiment, *overrides):
    with pytest.raises(InputError) as caught:
        steps_by_key(experiment, *overrides)
    return caught.value.problems


def test_moving_the_corpus_and_shuffling_its_rows_changes_no_key(experiment, tmp_path):
    before = steps_by_key(experiment)
    moved = experiment.parent.rename(tmp_path / "elsewhere")
    edit_table(moved / "corpus/manifest.csv", lambda rows: rows.sample(frac=1, random_state=0))
    assert steps_by_key(moved / experiment.name, "name=renamed") == before


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ("fusion.c=2", {"Fuse by svm"}),
        ("fusion.rule=vote", {"Fuse by vote"}),
        ("learners.cnn.epochs=3", {"Train frames-cnn", "Cross-fit frames-cnn", "Fuse by svm"}),
        (
            "learners.pareto-ensemble.hidden=[2, 5]",
            {"Design networks for ensemble", "Train ensemble", "Cross-fit ensemble", "Fuse by svm"},
        ),
    ],
)
def test_a_setting_changes_only_its_dependants(experiment, override, expected):
    assert (
        changed(steps_by_key(experiment), steps_by_key(experiment, override)) == expected | RESULTS
    )


def test_a_seed_changes_the_seeded_stages_alone(experiment):
    steps = changed(steps_by_key(experiment), steps_by_key(experiment, "seed=1"))
    assert {"Select features for ensemble", "Train frames-cnn"} <= steps
    assert not steps & (EXTRACTION | {"Split into folds", "Reduce audio", "Train audio"})


def test_a_label_changes_the_folds_but_no_dataset(experiment):
    before = steps_by_key(experiment)
    edit_table(experiment.parent / "corpus/manifest.csv", lambda t: t.replace({"sad": "low"}))
    steps = changed(before, steps_by_key(experiment))
    assert "Split into folds" in steps
    assert not steps & EXTRACTION


def test_a_files_content_changes_its_own_modality(experiment):
    before = steps_by_key(experiment)
    edit_table(experiment.parent / "corpus/markers/s1-sad-1.csv", lambda rows: rows[1:])
    steps = changed(before, steps_by_key(experiment))
    assert steps & EXTRACTION == {"Extract markers"}
    assert not steps & {"Reduce audio", "Train frames-cnn"}


def test_a_fixed_rule_needs_no_inner_refits(experiment):
    steps = steps_by_key(experiment, "fusion.rule=average").values()
    assert not [step for step in steps if step.startswith("Cross-fit")]


def test_a_numeric_librarys_version_changes_the_stages_that_use_it(experiment, monkeypatch):
    from paretofuse.engine import code

    before, real = steps_by_key(experiment), code.library_version
    monkeypatch.setattr(
        code, "library_version", lambda name: "0" if name == "opensmile" else real(name)
    )
    code.identify.cache_clear()
    try:
        assert changed(before, steps_by_key(experiment)) & EXTRACTION == {"Extract audio"}
    finally:
        code.identify.cache_clear()


def test_every_problem_with_a_corpus_is_listed_at_once(experiment):
    corpus = experiment.parent / "corpus"
    (corpus / "video/s1-sad-1.mp4").unlink()
    write(corpus / "video/s1-sad-2.mp4", b"not a video" * 50)
    write(corpus / "video/s1-sad-3.mp4", sound_file(tone(0.005)))
    write(corpus / "markers/s2-calm-1.csv", "a,b\n1,2\n")
    edit_table(
        corpus / "manifest.csv",
        lambda rows: rows[rows.speaker < "s3"].replace({"s2-sad-2": "s2-sad-1"}),
    )
    expected = [
        "duplicate id 's2-sad-1' on lines 17, 21",
        "too few groups in speaker: 2",
        "s1-sad-1.mp4: there is no such file (line 5 of manifest.csv)",
        "s1-sad-2.mp4: it cannot be decoded",
        "s1-sad-3.mp4: its sound lasts 5 ms, too short",
        "s2-calm-1.csv: it has no marker columns",
    ]
    problems = problems_of(experiment)
    assert len(problems) == len(expected)
    for text, problem in zip(expected, problems, strict=True):
        assert text in problem


@pytest.mark.parametrize(
    ("change", "overrides", "message"),
    [
        (lambda t: t, ["corpus.label=lable"], "no column 'lable'"),
        (lambda t: t, ["evaluation.outer_folds=5"], "4 groups in speaker cannot fill 5"),
        (lambda t: t, ["corpus.label=id"], "looks like ids"),
        (lambda t: t.assign(label="a"), [], "fewer than two classes"),
        (lambda t: t.replace({"s3": "S2"}), [], "speaker holds 'S2' and 's2'"),
        (lambda t: t.replace({"s3": "03", "s2": "3"}), [], "speaker holds '03' and '3'"),
        (lambda t: t.assign(label=["", *t.label[1:]]), [], "label is empty on line 2"),
        (lambda t: t.replace({"s3": "J\u00f6rg", "s2": "Jo\u0308rg"}), [], "Spell them alike"),
        (lambda t: t, ["corpus.group=label"], "each class of label is in one group only"),
        (lambda t: t, ["corpus.classes.x=aa"], "no sample's label is 'aa'. Did you mean 'a'"),
        (lambda t: t, ["corpus.classes.x=a", "corpus.drop=a"], "list a more than once"),
        (lambda t: t.assign(f=t.speaker == "s0"), ["corpus.fold=f"], "leaves one group to train"),
        (lambda t: t.assign(f=t.label), ["corpus.fold=f"], "s0, s1, s2, s3 is in more than one f"),
        (lambda t: t.assign(s=t.speaker), ["corpus.split=s"], "Use train and test"),
    ],
)
def test_a_manifest_that_would_mislead_is_refused(tmp_path, change, overrides, message):
    experiment = table_experiment(tmp_path)
    edit_table(tmp_path / "manifest.csv", change)
    assert message in "\n".join(problems_of(experiment, *overrides))
