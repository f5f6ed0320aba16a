"""Nothing that is fitted or chosen sees the speakers that it is scored on."""

import shutil

import numpy as np
import pandas as pd
import pytest

from paretofuse import load_model
from paretofuse.api.launch import make_request
from paretofuse.model.inference import member_profiles
from paretofuse.store import codec
from paretofuse.testing.synthetic import write_corpus
from paretofuse.values import FitResult
from tests.support import clip_experiment, edit_table, planned_run, table_experiment

PAPER = {"recipe": "paper"}


def fitted_for(fold, experiment, store, **overrides):
    """All that was learned in a fold, as bytes, step by step."""
    job = planned_run(make_request(experiment, store=store, overrides=overrides))
    learned = {}
    for stage in job.plan.graph.with_ancestors(job.plan.output_keys):
        if stage.fold == fold:
            value = job.store.load(stage.key)
            learned[stage.step] = codec.encode(
                value.model if isinstance(value, FitResult) else value
            )
    return learned


def test_another_test_speaker_changes_nothing_fitted_for_that_fold(tmp_path, clips, inline):
    experiment, store = clip_experiment(tmp_path, clips), tmp_path / "store"
    before = inline(experiment, store)
    own_fold, other_fold = (fitted_for(f"fold {n}", experiment, store) for n in (1, 2))

    write_corpus(str(tmp_path / "stranger"), speakers=1, takes=3, seed=5)
    for folder in "video", "markers":
        shutil.copytree(
            tmp_path / "stranger" / folder, tmp_path / "corpus" / folder, dirs_exist_ok=True
        )
    edit_table(
        tmp_path / "corpus/manifest.csv",
        lambda rows: rows.assign(emotion=[*rows.emotion[11::-1], *rows.emotion[12:]]),
    )
    after = inline(experiment, store)

    assert set(after.predictions.query("fold == '1'").group) == {"s1"}
    assert not np.allclose(before.predictions.p_sad[:12], after.predictions.p_sad[:12])
    assert {"Select features for ensemble", "Train frames-cnn", "Fuse by svm"} < own_fold.keys()
    assert fitted_for("fold 1", experiment, store) == own_fold
    changed = fitted_for("fold 2", experiment, store)
    assert [step for step in other_fold if changed[step] == other_fold[step]] == ["Fuse by product"]


def test_shuffled_labels_score_at_chance_though_the_search_believes_otherwise(
    tmp_path, inline, rng
):
    experiment = table_experiment(tmp_path, speakers=6, per_speaker=60, width=40)
    edit_table(tmp_path / "manifest.csv", lambda t: t.assign(label=rng.permutation(t.label)))
    result = inline(
        experiment, overrides=PAPER | {"search.population": 40, "search.generations": 10}
    )
    two_and_a_half_deviations = 2.5 * np.sqrt(0.25 * 0.75 / 360)
    assert abs(result.uar - 0.25) < two_and_a_half_deviations
    assert result.scores["uar"].max() < 0.25 + two_and_a_half_deviations
    assert result.summary["features_used"] == result.searches[0].final.best.cost < 80
    inner = [front.best.score for front in result.searches[0].others]
    assert np.mean(inner) > 0.25 + two_and_a_half_deviations


def test_a_fuser_trains_on_profiles_of_speakers_that_the_member_has_not_seen(tmp_path, inline, rng):
    experiment, store = table_experiment(tmp_path, width=60), tmp_path / "store"
    edit_table(tmp_path / "manifest.csv", lambda t: t.assign(label=rng.permutation(t.label)))
    overrides = {"members.m": {"inputs": ["left"], "learner": "mlp"}, "fusion.rule": "svm"}
    result = inline(experiment, store, overrides=overrides)

    job = planned_run(make_request(experiment, store=store, overrides=overrides))
    fusion = job.plan.graph.stages[
        job.plan.graph.stages[job.plan.outputs.model].call.inputs["fusion"]
    ]
    fold = job.store.load(fusion.call.inputs["fold"])
    profiles = job.store.load(fusion.call.inputs["out_of_fold"][0])
    assert (profiles.votes[0] == fold.labels[fold.held_out]).mean() < 0.4
    assert all(not set(fold.groups[s.train]) & set(fold.groups[s.test]) for s in fold.inner)

    dataset = job.store.load(job.plan.layout.datasets["left"])
    seen = member_profiles(result.bundle.members["m"], [dataset], fold.outer.train, 4)
    assert (seen.votes[0] == fold.labels).all()


@pytest.mark.parametrize("third", ["Devel", "train"])
def test_an_official_split_scores_only_test_and_keeps_it_out_of_the_model(tmp_path, inline, third):
    experiment = table_experiment(tmp_path)
    parts = {"s0": "train", "s1": "Train", "s2": third, "s3": "test"}
    edit_table(tmp_path / "manifest.csv", lambda t: t.assign(part=t.speaker.map(parts)))
    before = inline(experiment, overrides=PAPER | {"corpus.split": "part"})
    assert before.predictions.groupby(["group", "fold"]).size().to_dict() == {("s3", "test"): 24}
    assert before.uar > 0.7
    deployed = load_model(f"{before.out}/model").predict(tmp_path / "manifest.csv")[72:]
    np.testing.assert_allclose(deployed.p_a, before.predictions.p_a, atol=1e-5)

    edit_table(tmp_path / "left.csv", lambda t: t.assign(left_0=[*t.left_0[:72], *["9"] * 24]))
    edit_table(tmp_path / "manifest.csv", lambda t: t.assign(label=[*t.label[:72], *["a"] * 24]))
    after = inline(experiment, overrides=PAPER | {"corpus.split": "part"})
    assert codec.encode(after.bundle) == codec.encode(before.bundle)


def test_given_folds_are_each_held_out_in_turn(tmp_path, inline):
    experiment = table_experiment(tmp_path)
    edit_table(tmp_path / "manifest.csv", lambda t: t.assign(part=np.tile([*"xyz"], 32)))
    result = inline(experiment, overrides={"corpus.fold": "part", "corpus.group": "none"})
    assert result.predictions.fold.tolist() == pd.read_csv(tmp_path / "manifest.csv").part.tolist()
    assert result.summary["speaker_dependent"]
    assert "speaker-dependent" in result.protocol


def test_above_ten_speakers_there_are_ten_folds_of_whole_speakers(tmp_path, inline):
    table = inline(table_experiment(tmp_path, speakers=13, per_speaker=8)).predictions
    assert table.fold.nunique() == 10
    assert set(table.groupby("group").fold.nunique()) == {1}
