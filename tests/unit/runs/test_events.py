"""Event detection, from annotation files to the events in a new recording."""

import json
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score

from paretofuse import load_model
from paretofuse.api.launch import make_request
from paretofuse.errors import InputError, ParetofuseError
from paretofuse.model.predictor import MissingModalityWarning
from paretofuse.store import codec
from paretofuse.testing.inline import sweep_inline
from tests.support import edit_table, planned_run, sound_file, write
from tests.unit.features.recordings import clock, edf_file

EXPERIMENT = """
name = "laughs"
recipe = "detector"
corpus = { manifest = "manifest.csv", label = "marks", group = "speaker" }
events = { classes = "laughter", rate = 25 }
modalities.audio = { extractor = "modulation" }
modalities.sensor = { extractor = "sequence-table", path = "sensor.csv", time = "seconds" }
learners.esn = { units = 20, washout = 5 }
evaluation = { inner_folds = 2 }
"""
SECONDS, RATE = 14, 8000


def record(folder, name, seed):
    """Four laughs, of which two are only heard and two only sensed. Returns their times."""
    rng = np.random.default_rng(seed)
    laughs = (1 + 3 * np.arange(4) + rng.random(4)).round(1)[:, None] + [0, 1.2]

    def during(time, spans):
        return np.any([(start <= time) & (time < end) for start, end in spans], axis=0)

    time = np.arange(SECONDS * RATE) / RATE
    bursts = during(time, laughs[::2]) * np.sin(6 * np.pi * time) ** 2
    write(folder / f"{name}.wav", sound_file(rng.normal(0, 0.01 + 0.2 * bursts), RATE))
    time = np.arange(0, SECONDS, 0.1)
    shake = during(time, laughs[1::2]) + rng.normal(0, 0.1, len(time))
    sensor = pd.DataFrame({"id": name, "seconds": time.round(1), "shake": shake})
    sensor.to_csv(path := folder / "sensor.csv", index=False, mode="a", header=not path.exists())
    marks = [f"{start}\t{end}\tLaughter\n" for start, end in laughs]
    write(folder / f"{name}.txt", "".join([*marks, "0\t0.5\tcough\n"]))
    return laughs


def corpus(folder, first_seed=0):
    names = [*"abc"]
    for name, seed in zip(names, (first_seed, 1, 2), strict=True):
        record(folder, name, seed)
    rows = [f"{name},{name}.wav,{name}.txt,{name.upper()}" for name in names]
    write(folder / "manifest.csv", "\n".join(["id,file,marks,speaker", *rows]))
    return write(folder / "experiment.toml", EXPERIMENT)


def planned(experiment, store=None, **overrides):
    return planned_run(make_request(experiment, store=store, overrides=overrides))


@pytest.fixture(scope="module")
def trained(tmp_path_factory, inline):
    folder = tmp_path_factory.mktemp("laughs")
    return folder / "experiment.toml", folder / "store", inline(corpus(folder), folder / "store")


def test_fusion_finds_the_events_that_each_stream_misses(trained):
    *_, result = trained
    summary = json.loads(Path(result.out, "summary.json").read_text())
    assert [summary["events"][key] for key in ("true", "matched")] == [12, 12]
    assert summary["events"]["precision"] > 0.85
    assert result.uar > 0.9
    for member in "audio", "sensor":
        assert summary["comparisons"][f"Member {member} alone"]["uar"] < 0.82
        assert 0 < summary["detector"]["weights"][member] < 1
    assert summary["comparisons"]["Commonest class"]["accuracy"] == pytest.approx(
        1 - 4.8 / 14, 0.01
    )
    assert "Precision %" in Path(result.out, "report.html").read_text()


def test_the_written_stretches_cover_each_recording_and_give_the_score(trained):
    *_, result = trained
    table = pd.read_csv(f"{result.out}/predictions.csv")
    lengths = table.end - table.start
    assert lengths.groupby(table.id).sum().tolist() == pytest.approx([SECONDS] * 3)
    uar = balanced_accuracy_score(table.truth, table.predicted, sample_weight=lengths)
    assert uar == pytest.approx(result.uar)


def test_predict_gives_a_new_recordings_events_with_their_times(trained, tmp_path):
    model, laughs = load_model(f"{trained[2].out}/model"), record(tmp_path, "new", 9)
    found = model.predict([tmp_path / "new.wav", tmp_path / "sensor.csv"])
    assert found[["start", "end"]].to_numpy() == pytest.approx(laughs, abs=0.3)
    assert {*found.id, *found.predicted, *found.modalities_used} == {
        "new",
        "laughter",
        "audio+sensor",
    }
    with pytest.warns(MissingModalityWarning, match="No sensor for new"):
        heard = model.predict(tmp_path / "new.wav")
    assert heard.nlargest(2, "score").start.sort_values().tolist() == pytest.approx(
        laughs[::2, 0], abs=0.3
    )


def test_memory_does_not_grow_with_the_sound(trained, tmp_path, rng):
    model = load_model(f"{trained[2].out}/model")
    path = write(tmp_path / "long.wav", sound_file(rng.normal(0, 0.01, 360 * RATE), RATE))
    tracemalloc.start()
    with pytest.warns(MissingModalityWarning):
        model.predict(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 360 * 16_000 * 4  # less than the decoded sound alone


def test_another_test_speaker_changes_no_network_weight_or_threshold(trained, tmp_path, inline):
    def fitted(experiment, fold):
        job = planned(experiment, trained[1])
        steps = ("Train audio", "Train sensor", "Detect events")
        stages = [
            s
            for s in job.plan.graph.with_ancestors(job.plan.output_keys)
            if s.fold == fold and s.step in steps
        ]
        values = [job.store.load(stage.key) for stage in stages]
        return [codec.encode([value.model, value.detector]) for value in values]

    inline(other := corpus(tmp_path, first_seed=7), trained[1])
    assert fitted(other, "fold 1") == fitted(trained[0], "fold 1") != []
    assert fitted(other, "fold 2") != fitted(trained[0], "fold 2")


def test_a_sweep_compares_streams_learners_and_rules_on_the_same_frames(trained, inline):
    axes = {
        "use": [["audio"], ["audio", "sensor"]],
        "members.both": [
            {"learner": "esn", "inputs": ["audio", "sensor"]},
            {"learner": "logistic", "inputs": ["audio", "sensor"], "window": 4},
        ],
        "fusion.rule": ["product", "decision-templates"],
    }
    result = inline(*trained[:2], by=sweep_inline, overrides={"sweep": axes})
    assert (len(result.cells), len(result.by_cell_group), result.work.clips_extracted) == (8, 1, 0)
    assert result.winner["use"] == ["audio", "sensor"]
    assert result.cells.uar[4:].min() > 0.85 > result.cells.uar[:4].max()


def test_post_processing_and_one_table_of_annotations_retrain_nothing(trained, tmp_path):
    experiment = corpus(tmp_path)
    rows = [
        f"{n}.WAV\t{row}" for n in "abc" for row in (tmp_path / f"{n}.txt").read_text().splitlines()
    ]
    write(tmp_path / "all.tsv", "\n".join(["file\tonset\toffset\tlabel", *rows]))
    edit_table(tmp_path / "manifest.csv", lambda table: table.assign(marks="all.tsv"))
    job = planned(experiment, trained[1], **{"events.smoothing": 1})
    steps = {stage.step for stage in job.plan.graph.pending(job.plan.output_keys, job.store)}
    results = {"Score", "Compare scores", "Read the members' weights", "Bundle the model"}
    assert steps == {"Detect events", "Rank the columns", *results}


def test_several_classes_with_an_official_split_and_no_groups(tmp_path, inline):
    experiment = corpus(tmp_path)
    edit_table(tmp_path / "manifest.csv", lambda table: table.assign(part=["train", "dev", "test"]))
    for path in tmp_path.glob("?.txt"):
        rows = path.read_text().splitlines()
        write(path, "\n".join([*rows[0:4:2], *(row + " (silent)" for row in rows[1:4:2])]))
    overrides = {
        "events.classes": {"loud": "laughter", "quiet": "*(silent)"},
        "corpus.split": "part",
        "corpus.group": "none",
    }
    result = inline(experiment, overrides=overrides)
    assert [each["f1"] for each in result.summary["events"]["by_class"]] == [1, 1]
    assert result.summary["speaker_dependent"]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"events.classes": "laugher"}, "no annotation marks .* Did you mean 'Laughter'"),
        ({"events.classes": "none"}, "stands for no event"),
        ({"modalities.audio.extractor": "opensmile"}, "opensmile has no steps in time"),
        ({"members.m": {"learner": "hmm", "inputs": ["audio"]}}, "hmm cannot label single frames"),
        ({"fusion.overlap": 0.5}, "frame by frame"),
        ({"corpus.drop": "cough"}, "Map them in events.classes"),
        ({"corpus.label": "speaker"}, "no such annotation file"),
        ({"corpus.label": "file"}, r"a\.wav: .*not UTF-8"),
    ],
)
def test_an_experiment_that_cannot_detect_is_refused(trained, overrides, message):
    with pytest.raises(InputError, match=message):
        planned(trained[0], **overrides)


def test_events_in_too_few_groups_and_a_frozen_set_are_refused(tmp_path):
    experiment = corpus(tmp_path)
    with pytest.raises(InputError, match="detects events, and a frozen set"):
        planned_run(make_request(experiment, promote_on=str(tmp_path / "manifest.csv")))
    write(tmp_path / "c.txt", "")
    with pytest.raises(InputError, match="only A, B has laughter"):
        planned(experiment)


def test_times_in_milliseconds_are_noticed(tmp_path):
    experiment = corpus(tmp_path)
    write(tmp_path / "b.txt", "start,end,label\n1500,2700,laughter\n")
    with pytest.raises(
        ParetofuseError, match=r"b lasts 14\.0 s, but has an event that starts at 1500"
    ):
        planned(experiment)


def test_a_stream_that_holds_the_annotations_is_refused(tmp_path):
    experiment, sensor = corpus(tmp_path), pd.read_csv(tmp_path / "sensor.csv").assign(mark=0)
    for seed, name in enumerate("abc"):
        for start, end in record(tmp_path, name, seed):
            sensor.loc[(sensor.id == name) & sensor.seconds.between(start, end - 0.01), "mark"] = 1
    sensor.to_csv(tmp_path / "sensor.csv", index=False)
    with pytest.raises(InputError, match="the label is given away by the column mark"):
        planned(experiment)


def test_biosignal_windows_with_selected_members_and_repeats(tmp_path, inline, rng):
    experiment, time = corpus(tmp_path), clock(SECONDS)
    for name in "abc":
        spans = np.loadtxt(tmp_path / f"{name}.txt", usecols=(0, 1))[:4]
        tense = np.searchsorted(spans.ravel(), time) % 2
        write(tmp_path / f"{name}.edf", edf_file(EMG=rng.normal(0, 1 + 4 * tense)))
    edit_table(tmp_path / "manifest.csv", lambda table: table.assign(emg=table.id + ".edf"))
    emg = {"extractor": "biosignal-windows", "signal": "emg", "column": "emg"}
    overrides = {
        "recipe": "baseline",
        "use": ["emg", "sensor"],
        "modalities.emg": emg | {"window": 0.4, "hop": 0.2},
        "fusion.select": True,
        "evaluation.repeats": 2,
    }
    result = inline(experiment, overrides=overrides)
    assert "emg" in result.bundle.members
    assert [result.summary["events"][key] for key in ("true", "matched")] == [24, 24]
    assert result.uar > 0.9
