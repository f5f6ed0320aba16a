"""`check` and `run` refuse the same tables, name the cause, and let ordinary ones through."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from paretofuse.api.launch import make_request
from paretofuse.cli.commands import app
from paretofuse.errors import InputError
from paretofuse.pipeline import folds
from paretofuse.runs.plans import plan_sweep, plan_training
from paretofuse.targets.classes.target import encode_samples
from tests.support import planned_run, settings, write

EXPERIMENT = """
recipe = "baseline"
corpus = { manifest = "data.csv", label = "mood", group = "speaker" }
modalities.own = { extractor = "table", path = "data.csv" }
"""
PER_CLIP = 'modalities.own={{extractor="{}"}}'


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch, rng):
    """Four speakers, two classes, and eight columns of noise."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PARETOFUSE_HOME", str(tmp_path / "home"))
    write(Path("experiment.toml"), EXPERIMENT)
    rows = pd.DataFrame(rng.normal(size=(96, 8)).round(4)).add_prefix("x")
    return rows.assign(
        id=[f"r{n:02}" for n in rows.index],
        speaker=[f"s{n % 4}" for n in rows.index],
        mood=rng.permutation(np.repeat(["glad", "sad"], 48)),
    )


def planned(table, *overrides, kind=plan_training):
    table.to_csv("data.csv", index=False)
    return planned_run(make_request("experiment.toml", overrides=overrides), kind)


def refusal(table, *overrides):
    """The one problem that both `run` and `check` have with this table."""
    with pytest.raises(InputError) as caught:
        planned(table, *overrides)
    checked = CliRunner().invoke(app, ["check", *settings(*overrides)])
    assert checked.exception.problems == caught.value.problems
    (problem,) = caught.value.problems
    return problem


@pytest.mark.parametrize(
    "leak",
    [
        lambda sad, noise: 3 + 4 * sad,
        lambda sad, noise: np.where(noise > 1.5, np.nan, sad),
        lambda sad, noise: sad ^ (sad.index == 7),
        lambda sad, noise: sad + noise / 20,
        lambda sad, noise: np.where(sad, 1, -1) * abs(noise),
        lambda sad, noise: np.where(sad, noise + 2 * np.sign(noise), np.tanh(noise)),
        lambda sad, noise: sad + 2 * (sad.index % 5),
        lambda sad, noise: noise.where(sad),
    ],
    ids=["code", "gaps", "slip", "jitter", "binned", "range", "finer", "filled"],
)
def test_a_column_that_gives_the_label_away_is_named(table, leak):
    table["Form B"] = leak(table.mood == "sad", table.pop("x7")) * 1.0
    assert 'set corpus.allow_columns = ["form_b"]' in refusal(table)


def test_one_key_allows_such_a_column_and_the_report_says_so(table):
    table["score"] = (table.mood == "sad") * 1
    (notice,) = planned(table, 'corpus.allow_columns=["Score"]').plan.layout.corpus.notices()
    assert notice.startswith("own gives the label away in score")
    assert not planned(table, 'modalities.own.exclude=["score"]').plan.layout.corpus.notices()


def test_one_column_of_a_one_hot_label_is_named(table):
    table["mood"] = np.where(table.pop("x7") > 0.5, "calm", table.mood)
    assert "column flag (" in refusal(table.assign(flag=(table.mood == "calm") * 1))


@pytest.mark.parametrize("deviations", [[2.6], [5.3, 3.0]], ids=["90%", "easy corpus"])
def test_a_good_measurement_is_no_leak(table, deviations):
    for column, apart in enumerate(deviations):
        table[f"x{column}"] += apart * (table.mood == "sad")
    assert not planned(table).plan.layout.corpus.notices()


@pytest.mark.parametrize(("extractor", "n_rows"), [("clip-table", 1), ("clip-sequence", 3)])
def test_the_label_is_found_in_the_tables_of_single_clips(table, extractor, n_rows):
    table = table[:24].assign(file=table.id + ".csv")
    for row in table.itertuples():
        cells = {"x": row.x0, "mood": row.x1, "answer": 0.1 * (row.mood == "sad")}
        pd.DataFrame({"time": range(n_rows), **cells}).to_csv(row.file, index=False)
    problem = refusal(table, PER_CLIP.format(extractor))
    assert "answer (100% UAR alone), mood (a label's own column)" in problem


def test_the_label_is_found_in_a_table_of_sequences(table):
    steps = table.assign(answer=0.1 * (table.mood == "sad")).loc[table.index.repeat(3)]
    steps.to_csv("steps.csv", index=False)
    sequences = 'modalities.own={extractor="sequence-table", path="steps.csv"}'
    assert "steps.csv: the label is given away by the column answer" in refusal(table, sequences)


@pytest.mark.parametrize("numbers", [np.r_[1:40, 41:98], np.r_[0:48, 500:548]])
def test_a_row_counter_with_a_gap_is_no_feature(table, numbers):
    job = planned(table.sort_values("mood").assign(no=numbers))
    assert job.resolver.table(job.plan.layout.data.modalities["own"]).names == [
        f"x{n}" for n in range(8)
    ]


@pytest.mark.parametrize(
    "saved",
    [lambda rows: rows, lambda rows: rows.round(2), lambda rows: rows.assign(age=50)],
    ids=["as they are", "rounded", "with another age"],
)
def test_the_same_rows_under_a_second_speaker_are_refused(table, saved):
    table["age"] = 30
    copy = saved(table[table.speaker == "s1"].assign(speaker="s9", id="copy-" + table.id))
    both = pd.concat([table, copy])
    problem = refusal(both)
    assert "48 of 120 samples have the same features as one of another speaker" in problem
    assert "copy-r01 = r01" in problem
    assert planned(both, "corpus.allow_duplicates=true").plan.layout.corpus.notices()


def test_a_copied_speaker_is_found_among_a_questionnaires_answers(table, rng):
    answers = pd.DataFrame(rng.integers(1, 6, (96, 15))).add_prefix("q")
    table = table[["id", "speaker", "mood"]].join(answers)
    copy = table[table.speaker == "s1"].assign(speaker="s9", id="copy-" + table.id)
    assert "That is most of speaker s1, s9." in refusal(pd.concat([table, copy]))


@pytest.mark.parametrize(("width", "levels"), [(3, 4), (8, 2), (1, 60)])
def test_rows_that_are_equal_by_chance_pass(table, rng, width, levels):
    answers = pd.DataFrame(rng.integers(levels, size=(96, width))).add_prefix("q")
    assert not planned(table[["id", "speaker", "mood"]].join(answers)).plan.layout.corpus.notices()


def test_small_files_of_answers_that_are_equal_by_chance_pass(table, rng):
    table = table[:24].assign(file=table.id + ".csv")
    for file in table.file:
        write(Path(file), "slept,tired\n{},{}\n".format(*rng.integers(2, size=2)))
    assert not planned(table, PER_CLIP.format("clip-table")).plan.layout.corpus.notices()


def test_a_stray_equal_row_passes_and_is_named(table):
    copy = table[:1].assign(id="again", speaker="s3")
    (notice,) = planned(pd.concat([table, copy])).plan.layout.corpus.notices()
    assert notice.endswith("again = r00.")


@pytest.mark.parametrize("other", ["s01", "S_1", "s-001"])
def test_one_speaker_in_two_spellings_is_refused(table, other):
    assert "Spell them alike" in refusal(table.replace({"s3": other}))


def test_a_stray_speaker_is_named_before_any_work(table):
    table["speaker"] = ["an", *["ann", "bob"] * 47, "ann"]
    assert "a single sample (r00). That is the only sample of speaker an." in refusal(table)


def test_a_class_of_one_speaker_among_two_classes_is_named(table):
    problem = refusal(table.assign(mood=np.where(table.speaker == "s2", table.mood, "glad")))
    assert "with speaker s2 held out for testing, training is left with only the class" in problem
    assert "The class sad is only in speaker s2." in problem


def test_a_class_of_two_speakers_is_refused_only_if_something_is_tuned(table):
    table["mood"] = np.where(table.speaker < "s2", "sad", "glad")
    assert planned(table).plan.output_keys
    assert "held out for tuning" in refusal(table, "recipe=auto")


def test_a_modality_that_one_speaker_has_is_named(table):
    table[table.speaker == "s0"].to_csv("few.csv", index=False)
    problem = refusal(table, 'modalities.few={extractor="table", path="few.csv"}')
    assert "training is left with no sample with few" in problem


def test_a_search_with_no_dev_sample_to_score_on_is_named(table):
    table["part"] = table.speaker.map({"s0": "train", "s1": "train", "s2": "dev", "s3": "test"})
    table.loc[table.part == "dev", "x0":"x7"] = np.nan
    assert "no dev sample has own" in refusal(table, "corpus.split=part", "recipe=paper")


def test_too_few_outer_folds_are_named(table):
    problem = refusal(table[table.speaker != "s3"], "evaluation.outer_folds=2")
    assert "2 outer folds of 3 groups leave one group to train on" in problem


def test_a_sweep_refuses_what_a_run_refuses(table):
    table["score"] = (table.mood == "sad") * 1
    with pytest.raises(InputError, match="given away by the column score"):
        planned(table, "sweep.seed=[0, 1]", kind=plan_sweep)


def test_a_recordings_segments_stay_on_one_side_of_every_fold(table):
    recordings = table.index // 6
    table = table.assign(file=[f"{n}.wav" for n in recordings], start=table.index % 6 / 2)
    table = table.assign(end=table.start + 0.5, mood=np.where(recordings % 2, "glad", "sad"))
    job = planned(table, "corpus.group=none")
    samples = encode_samples(**job.plan.graph.stages[job.plan.layout.samples].call.unhashed)
    for each in job.plan.layout.outer:
        fold = folds.computed_fold(samples, **job.plan.graph.stages[each.ref].call.settings)
        for split in fold.outer, *fold.inner:
            assert not set(recordings[split.train]) & set(recordings[split.test])

    two = table.assign(file=[f"{n // 48}.wav" for n in table.index], start=table.index)
    assert "too few recordings: 2" in refusal(two.assign(end=two.start + 1), "corpus.group=none")
    given = planned(table.assign(part=table.index % 3), "corpus.group=none", "corpus.fold=part")
    assert given.plan.layout.corpus.units is None


def test_a_second_audit_imports_nothing_that_examines_data(table):
    planned(table, "corpus.group=none")
    script = """
import sys
from paretofuse.api.launch import make_request
from paretofuse.runs.plans import plan_training
from paretofuse.runs.run import Run
Run(make_request("experiment.toml", overrides=["corpus.group=none"]), plan_training).plan
print(*{"sklearn", "scipy.spatial", "av", "paretofuse.audit.leaks"} & sys.modules.keys())
"""
    assert not subprocess.check_output([sys.executable, "-c", script], text=True).strip()
