"""`check` finds the faults that were planted, and no others."""

import io
import re
import shutil
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from typer.testing import CliRunner

from paretofuse.api.launch import make_request
from paretofuse.audit import probes
from paretofuse.cli.commands import app
from paretofuse.errors import InputError
from paretofuse.features import media
from paretofuse.testing.synthetic import encode_clip
from tests.support import clip_experiment, edit_table, planned_run, say, settings, sound_file, write

EXPERIMENT = """
recipe = "baseline"
corpus = { manifest = "manifest.csv", label = "label", group = "speaker" }
modalities.audio.extractor = "acoustic"
"""
RATE = 16_000
ALLOW_DUPLICATES = "corpus.allow_duplicates=true"


def babble(seed, seconds=1.2):
    rng, time = np.random.default_rng(seed), np.arange(round(seconds * RATE)) / RATE
    sound = lfilter([1], [1, -0.9], rng.normal(size=len(time))) * (1.2 + np.sin(20 * time))
    return 0.5 * sound / np.abs(sound).max()


@pytest.fixture(autouse=True)
def corpus(tmp_path, monkeypatch):
    """Four speakers, two classes and three takes, in files such as a-x1.wav."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PARETOFUSE_HOME", str(tmp_path / "home"))
    rows = [(f"{s}-{c}{n}", f"{s}-{c}{n}.wav", s, c) for s, c, n in product("abcd", "xy", "123")]
    for seed, (_, file, *_) in enumerate(rows):
        write(Path(file), sound_file(babble(seed)))
    table = pd.DataFrame(rows, columns=["id", "file", "speaker", "label"])
    table.to_csv("manifest.csv", index=False)
    write(Path("experiment.toml"), EXPERIMENT)


def refused(*arguments):
    done = CliRunner().invoke(app, ["check", *arguments], env={"COLUMNS": "400"})
    assert isinstance(done.exception, InputError), done.output
    return " ".join(done.output.split()), done.exception.problems


def planned(**options):
    job = planned_run(make_request("experiment.toml", **options))
    return job.plan.layout.corpus


def test_a_sound_corpus_is_counted_and_raises_no_alarm():
    edit_table("manifest.csv", lambda table: table[table.id != "b-y2"])
    said = say("check")
    assert "a 3 3 6 b 3 2 5 c 3 3 6" in said
    assert "last 1.2 to 1.2 s" in said
    assert "Warning" not in said


@pytest.mark.parametrize(
    ("columns", "counts"),
    [(40, "speaker xxxxxxxx. yyyyyyyy. all"), (24, "A group has 6 to 6 samples.")],
)
def test_the_counts_fit_a_narrow_terminal(columns, counts):
    edit_table("manifest.csv", lambda table: table.assign(label=table.label * 20))
    done = CliRunner().invoke(app, ["check"], env={"COLUMNS": str(columns)})
    assert counts in " ".join(done.output.split())


def test_silent_and_clipped_files_are_named():
    write(Path("a-x1.wav"), sound_file(np.full(RATE, 0.01)))
    write(Path("b-x1.wav"), sound_file(np.clip(6 * babble(90), -1, 1), codec="pcm_s16le"))
    write(Path("c-x1.wav"), sound_file(0.3 * np.clip(6 * babble(91), -1, 1)))
    write(Path("d-x1.wav"), sound_file(2 * babble(92)))  # normalised
    write(Path("d-x2.wav"), sound_file(0.01 * babble(93)))  # quiet
    said = say("check")
    assert "Silent, 1 of 24 in `file`: a-x1." in said
    assert re.search(r"Clipped, 2 of 24 in `file`: b-x1 \(.+?\), c-x1 \(", said)


def test_all_faults_come_at_once_and_after_the_counts():
    whole = sound_file(babble(90, seconds=3), container="flac", codec="flac")
    write(Path("a-x1.wav"), whole[: len(whole) // 2])  # its header is sound
    write(Path("a-x2.wav"), b"no sound")
    Path("a-x3.wav").unlink()
    shutil.copy("b-x1.wav", "c-x1.wav")
    edit_table("manifest.csv", lambda t: t.assign(label=t.label.mask(t.id == "d-y1", "Y")))
    said, problems = refused(*settings("corpus.covariates=stie"))
    assert "Classes: Y (1), x (12), y (11)" in said
    assert len(problems) == 7
    for cause in (
        "a-x1.wav: it",
        "a-x2.wav: it",
        "a-x3.wav: there",
        "also that",
        "'Y' and 'y'",
        "'stie'",
    ):
        assert any(cause in problem for problem in problems)


def test_a_run_refuses_one_recording_under_two_speakers():
    shutil.copy("a-x1.wav", "b-x1.wav")
    with pytest.raises(InputError, match=r"b-x1.wav: this recording of speaker b is also .* a "):
        planned()
    assert sorted(planned(max_bad=0.1).left_out) == ["a-x1", "b-x1"]
    assert "a-x1 = b-x1" in say("check", *settings(ALLOW_DUPLICATES))


def test_a_copy_within_a_speaker_leaks_only_where_there_are_no_groups():
    shutil.copy("a-x1.wav", "a-x2.wav")
    assert "counts more than once: a-x1 = a-x2." in say("check")
    with pytest.raises(InputError, match="id a-x1 is also that of id a-x2"):
        planned(overrides=["corpus.group=none"])


def test_segments_of_one_file_are_no_duplicates_unless_their_spans_are():
    write(Path("all.wav"), sound_file(babble(90, seconds=24)))
    edit_table("manifest.csv", lambda t: t.assign(file="all.wav", start=t.index, end=t.index + 1))
    said = say("check")
    assert "last 1.0 to 1.0 s" in said
    assert "Warning" not in said
    edit_table("manifest.csv", lambda t: t.replace({"start": {"22": "0.1"}, "end": {"23": "1.1"}}))
    assert planned().labels  # two speakers may talk at once
    edit_table("manifest.csv", lambda t: t.replace({"start": {"23": "0"}, "end": {"24": "1"}}))
    with pytest.raises(InputError, match="speaker a is also that of speaker d"):
        planned()


@pytest.mark.parametrize(
    ("container", "codec", "rate"), [("mp3", "libmp3lame", 44_100), ("wav", "pcm_mulaw", 8000)]
)
def test_a_run_refuses_a_copy_in_another_encoding(container, codec, rate):
    sound = media.read_sound(io.BytesIO(Path("a-x1.wav").read_bytes()), rate)
    write(Path("c-y2.wav"), sound_file(0.6 * np.r_[np.zeros(333), sound], rate, container, codec))
    with pytest.raises(InputError, match=r"c-y2.wav: this recording of speaker c is also .* a "):
        planned()
    assert sorted(planned(max_bad=0.1).left_out) == ["a-x1", "c-y2"]
    assert "flatter the score: a-x1 = c-y2." in say("check", *settings(ALLOW_DUPLICATES))


def test_a_short_sound_is_known_in_another_lossless_format():
    sound = np.round(babble(90, seconds=0.3) * 2**15) / 2**15
    write(Path("a-x1.wav"), sound_file(sound))
    write(Path("b-x1.wav"), sound_file(sound, container="flac", codec="flac"))
    assert len(refused()[1]) == 2


def test_recordings_that_only_open_with_one_prompt_are_no_copies():
    for seed, name in enumerate(["a-x1.wav", "b-x1.wav"], start=91):
        pauses = np.random.default_rng(seed).integers(2, size=20).repeat(RATE // 4)
        write(Path(name), sound_file(np.r_[babble(90, 3.5), babble(seed, 5) * pauses]))
    assert not planned().notices()


def test_a_video_is_known_at_another_size_and_a_table_in_another_format(tmp_path, clips):
    experiment, corpus = clip_experiment(tmp_path / "av", clips), tmp_path / "av/corpus"
    with (corpus / "video/s1-sad-1.mp4").open("rb") as file:
        images = [cv2.resize(image, (144, 144)) for _, image in media.timed_frames(file, None)]
    write(corpus / "video/s2-sad-1.mp4", encode_clip(images, babble(90, seconds=1)))
    markers = pd.read_csv(corpus / "markers/s3-sad-1.csv")
    markers.to_csv(corpus / "markers/s4-sad-1.csv", sep=";", decimal=",", index=False)
    named = [Path(problem.partition(": ")[0]).name for problem in refused(str(experiment))[1]]
    assert sorted(named) == ["s1-sad-1.mp4", "s2-sad-1.mp4", "s3-sad-1.csv", "s4-sad-1.csv"]


def test_signals_in_another_unit_than_the_rest_are_refused(rng):
    for path in Path().glob("*.wav"):
        unit = "counts" if path.name == "b-y2.wav" else "uV"
        values = "\n".join(map(str, rng.normal(size=512).round(3)))
        write(path, f"Cz\n{unit}\n{values}\n")
    eeg = 'modalities.audio={extractor="biosignal", signal="eeg", sample_rate=128}'
    (problem,) = refused(*settings(eeg))[1]
    assert "b-y2.wav: the unit of its channel" in problem


def test_a_label_that_duration_or_a_covariate_gives_away_is_named():
    for seed, path in enumerate(Path().glob("*-y?.wav"), start=100):
        write(path, sound_file(babble(seed, seconds=2)))
    edit_table("manifest.csv", lambda t: t.assign(Site=t.label, sex=t.speaker < "c"))
    said = say("check", *settings('corpus.covariates=["site", "sex"]'))
    assert re.findall(r"The (\w+) alone gives the label away: 100%", said) == ["duration", "site"]
    assert "sex 50.0" in said


def test_content_is_decoded_once_wherever_it_moves(monkeypatch):
    first, heard, summarise_audio = say("check"), [], probes.summarise_audio
    monkeypatch.setattr(
        probes, "summarise_audio", lambda file: heard.append(file) or summarise_audio(file)
    )
    Path("a-x1.wav").rename("moved.wav")
    edit_table("manifest.csv", lambda table: table.replace("a-x1.wav", "moved.wav"))
    assert (say("check"), heard) == (first, [])
    write(Path("moved.wav"), sound_file(np.zeros(RATE)))
    assert "Silent" in say("check")
    assert len(heard) == 1


def test_markers_are_plotted_and_blank_marker_files_are_no_duplicates(tmp_path, clips):
    experiment = clip_experiment(tmp_path / "av", clips)
    for name in "s1-angry-1", "s2-sad-1":
        edit_table(tmp_path / f"av/corpus/markers/{name}.csv", lambda table: table[:0])
    said = say("check", experiment)
    assert "No markers, 2 of 48 in `markers`: s1-angry-1, s2-sad-1." in said
    assert said.count("Warning") == 1
    (plot,) = re.findall(r"numbered: (\S+)", said)
    assert Path(plot).is_relative_to(tmp_path / "home")
    assert Path(plot).read_bytes().startswith(b"\x89PNG")


def test_processes_find_what_threads_find(monkeypatch, tmp_path):
    by_threads = say("check", "--workers", 2, "--store", tmp_path / "one")
    monkeypatch.setattr("paretofuse.audit.auditor.FILES_WORTH_PROCESSES", 1)
    assert say("check", "--workers", 2, "--store", tmp_path / "two") == by_threads
