"""Every annotation reaches its own recording, or the file is refused."""

import numpy as np
import pytest

from paretofuse.errors import InputError
from paretofuse.experiment.protocol import CorpusSettings
from paretofuse.inputs.bad_clips import BadClips
from paretofuse.inputs.corpus import read_corpus
from paretofuse.targets.events.corpus import Recordings, label_frames
from paretofuse.targets.events.settings import EventSettings
from paretofuse.values import Samples
from tests.support import write

FILES = "north/dawn.wav", "south/dawn.wav", "dusk.wav"


def starts(folder, tables, marks=("all",) * 3, bad=None, **events):
    """Of the events of the recordings 1, 2 and 3."""
    rows = [f"{n},{file},{own}" for n, file, own in zip("123", FILES, marks, strict=True)]
    url = str(write(folder / "manifest.csv", "\n".join(["id,file,marks", *rows])))
    for name in marks:
        write(folder / name, tables.get(name, ""))
    settings = CorpusSettings(manifest=url, label="marks", group="none")
    corpus = read_corpus(settings, ["file"], url, bad or BadClips())
    recordings = Recordings.of(corpus, EventSettings(classes="owl", **events))
    return [[start for start, *_ in own] for own in recordings.spans]


def table(columns, *names):
    """The nth row is an owl at n seconds."""
    rows = (f"{name},{n},{n + 0.5},owl" for n, name in enumerate(names, start=1))
    return "\n".join([f"{columns},start,end,label", *rows])


@pytest.mark.parametrize(
    "text",
    [
        table("file", "audio/dusk.wav", "south/dawn.wav", "data/north/dawn.wav"),
        table("Filename", "DUSK", "C:\\south\\dawn.flac", "./north/dawn"),
        table("id,file", "1,dusk.wav", "2,south/dawn.wav", "3,north/dawn.wav"),
        table("recording_id", "3", " 2 ", "01"),
        table("id", "3", "2", "1"),
    ],
    ids=["other folders", "other spellings", "numbered rows", "ids", "id"],
)
def test_a_shared_table_gives_each_event_to_its_recording(tmp_path, text):
    assert starts(tmp_path, {"all": text}) == [[3], [2], [1]]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("noon.wav", "line 3 has the file 'noon.wav', which is no recording"),
        ("west/dawn.wav", "line 3 .* is no recording"),
        ("", "line 3 .* is no recording"),
        ("dawn.wav", "line 3 .* fits several recordings"),
    ],
)
def test_a_row_that_fits_no_single_recording_is_refused(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        starts(tmp_path, {"all": table("file", "dusk.wav", name)})


def test_a_recordings_own_file_may_number_its_rows_or_give_a_bare_name(tmp_path):
    tables = {"a": table("id", "1", "2"), "b": table("file", "dawn.wav"), "c": table("id", "e1")}
    assert starts(tmp_path, tables, "abc") == [[1, 2], [1], [1]]


def test_another_recordings_rows_never_become_those_of_the_one_that_names_the_file(tmp_path):
    text = table("file", "north/dawn.wav", "dusk.wav")
    assert starts(tmp_path, {"a": text, "c": text}, "abc") == [[1], [], [2]]
    with pytest.raises(InputError, match=r"line 3 is an event of 3, for which .* names another"):
        starts(tmp_path, {"a": text}, "abc")


def test_the_rows_of_a_recording_that_is_left_out_are_left_out_with_it(tmp_path):
    bad = BadClips(0.5, {str(tmp_path / "dusk.wav"): "it is cut short"})
    assert starts(tmp_path, {"all": table("id", "3", "2", "1")}, bad=bad) == [[3], [2]]


def test_a_selection_that_raven_lists_for_two_views_is_one_event(tmp_path):
    text = "view,begin,end,species,annotation\nWaveform,1,2,owl,far\nSpectrogram,1,2,owl,far\n"
    assert starts(tmp_path, {"a": text}, "abc", column="Species") == [[1], [], []]


def test_a_slip_in_a_label_does_not_make_its_event_background(tmp_path):
    labels = "OWL", "owl.", "o\N{ZERO WIDTH SPACE}wl", 'owl"', "owlet"
    text = "".join(f"{n}\t{n + 1}\t{label}\n" for n, label in enumerate(labels))
    assert starts(tmp_path, {"a": text}, "abc")[0] == [0, 1, 2, 3]


def test_an_event_with_no_length_is_refused_only_if_it_is_to_be_detected(tmp_path):
    text = "onset,duration,trial_type\n1,n/a,click\n2,1,owl\n"
    assert starts(tmp_path, {"a": text}, "abc") == [[2], [], []]
    with pytest.raises(InputError, match="'owl' at 3 s has no length"):
        starts(tmp_path, {"a": text + "3,0,owl\n"}, "abc")


def test_an_event_shorter_than_a_frame_still_marks_one(monkeypatch):
    monkeypatch.setattr("paretofuse.targets.events.corpus.durations", lambda _: np.array([4.0]))
    recording = Samples(["none"], np.zeros(1, int), [], None, None)
    labelled = label_frames(recording, [], 1, ["owl"], [[(2.1, 2.3, 1)]], ["a"])
    assert labelled.labels.tolist() == [0, 0, 1, 0]
