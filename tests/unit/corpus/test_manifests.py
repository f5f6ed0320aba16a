"""A manifest's times, and where its files are found."""

import json

import numpy as np
import pytest

from paretofuse.corpus.manifest import read_manifest
from paretofuse.corpus.paths import find_folder
from paretofuse.corpus.segments import WHOLE, time_columns
from paretofuse.errors import InputError
from paretofuse.features.tables.joined import Table
from tests.support import sound_file, write

RATE = 8000


def manifest_of(folder, text, seconds=None, within=None):
    """With `seconds`, it lists a.wav, b.wav and c.wav, which last that long."""
    for name in "abc" if seconds else "":
        write(folder / f"{name}.wav", sound_file(np.zeros(seconds * RATE), RATE))
    return read_manifest(str(write(folder / "m.csv", text)), [], ["file"], folder=within)


def each_once(columns, times):
    return f"file,{columns}\n" + "".join(f"{name}.wav,{times}\n" for name in "abc")


@pytest.mark.parametrize(
    ("columns", "first", "second"),
    [
        ("start_time,end_time", "0,1.5", "1.5,6"),
        ("StartTime,EndTime", "0,1.5", "1.5,6"),
        ("start,stop", "0,1.5", "1.5,6"),
        ("onset,offset", "0,1.5", "1.5,6"),
        ("offset,duration", "0,1.5", "1.5,4.5"),
        ("Begin (s),Dur (ms)", "0,1500", "1.5,4500"),
        ("start_ms,end_ms", "0,1500", "0:01.5,6000"),
        ("segment_start_min,segment_end_min", "0,0.025", "0.025,0.1"),
        ("start_sample,end_sample", "0,12000", "12000,48000"),
        ("start_frame,t_start,t_end,duration", "0,0,1.5,6", "37,1.5,6,6"),
    ],
)
def test_segments_are_read_under_every_usual_name_and_unit(tmp_path, columns, first, second):
    manifest = manifest_of(tmp_path, f"file,{columns}\na.wav,{first}\na.wav,{second}\n", 6)
    assert manifest.ids == ["a.wav@0-1.5", "a.wav@1.5-6"]
    assert manifest.repeated_files(["file"]) == []
    assert time_columns(manifest.rows) == list(manifest.rows)[1:]


def test_two_columns_that_disagree_on_the_start_are_refused(tmp_path):
    with pytest.raises(InputError, match="line 2: start_time and onset differ"):
        manifest_of(tmp_path, "file,start_time,onset,end\na,1,2,3\n")


@pytest.mark.parametrize(
    ("columns", "times"),
    [
        ("start,end", "58.5,60.5"),
        ("start,end", "0.5,2.5"),
        ("start,end", "30,34"),
        ("start,end", "58500,60500"),
        ("start_time,duration", "2021-03-04 12:00:00,2"),
        ("onset,duration", "sudden,12"),
        ("duration", "1"),
    ],
)
def test_times_that_describe_clips_which_are_cut_already_leave_them_whole(tmp_path, columns, times):
    manifest = manifest_of(tmp_path, each_once(columns, times), 2)
    assert (manifest.ids, manifest.spans) == (["a.wav", "b.wav", "c.wav"], [WHOLE] * 3)


@pytest.mark.parametrize(
    ("text", "last"),
    [
        (each_once("start,end", "1,3"), (1, 3)),
        (each_once("start,end", "1000,3000"), (1000, 3000)),
        ("file,start,end\na.wav,1,3\nb.wav,1,3\nc.wav,50,56\n", (50, 56)),
    ],
    ids=["that fit", "in an unnamed unit", "with one mistake"],
)
def test_files_that_are_listed_once_may_still_have_segments(tmp_path, text, last):
    assert manifest_of(tmp_path, text, 6).spans[-1] == last


@pytest.mark.parametrize("column", ["start", "duration", "position"])
def test_one_file_in_several_rows_with_no_usable_times_is_a_problem(tmp_path, column):
    manifest = manifest_of(tmp_path, f"id,file,{column}\n1,a.wav,1\n2,b.wav,1\n3,./a.wav,2\n")
    (problem,) = manifest.repeated_files(["file"])
    assert f"lines 2, 4 all name the whole of {tmp_path}/a.wav" in problem


def test_a_feature_table_joins_by_its_times_and_they_are_no_features():
    data = b"file,offset,duration,pitch\na.wav,2,1,5\na.wav,0,2,6\n"
    dataset = Table().read(data, ["a.wav@0-2", "a.wav@2-3"], [], is_manifest=False)
    assert (dataset.names, dataset.values.tolist()) == (["pitch"], [[6], [5]])


def test_spaces_round_an_id_do_not_keep_it_from_its_row():
    dataset = Table().read(b'id,pitch\n" a",5\nb ,6\n', ["b", " a "], [], is_manifest=False)
    assert dataset.values.tolist() == [[6], [5]]


def test_a_nemo_manifest_is_read_with_its_lines(tmp_path):
    rows = [
        {"audio_filepath": "talk.wav", "offset": n, "duration": 1, "label": f"0{n}"} for n in (0, 1)
    ]
    url = write(tmp_path / "manifest.json", "\n".join(map(json.dumps, rows)))
    manifest = read_manifest(str(url), ["label"], ["audio_filepath"])
    assert manifest.ids == ["talk.wav@0-1", "talk.wav@1-2"]
    assert manifest.rows["label"].to_dict() == {1: "00", 2: "01"}


@pytest.mark.parametrize(
    ("places", "cells", "folder"),
    [
        (["audio/a.wav", "audio/b.wav"], ["a.wav", "b.wav"], "audio"),
        (["meta/clips/a.wav", "other/a.wav"], ["a.wav"], "meta/clips"),
        (["audio/fold1/a.wav", "audio/fold2/b.wav"], ["a.wav", "b.wav"], "audio"),
        (["wav/s1/a.wav", "wav/s2/a.wav"], ["s1/a.wav", "s2\\a.wav"], "wav"),
        (["meta/a.wav", "audio/a.wav"], ["a.wav"], None),
    ],
)
def test_the_folder_of_a_manifests_files_is_found_and_leads_to_them(
    tmp_path, places, cells, folder
):
    for place in places:
        write(tmp_path / place, "")
    found = find_folder(str(tmp_path / "meta/m.csv"), cells)
    assert found == (folder and str(tmp_path / folder))
    manifest = manifest_of(tmp_path / "meta", "\n".join(["file", *cells]), within=found)
    assert manifest.urls("file") == [str(tmp_path / place) for place in places[: len(cells)]]


def test_a_bare_name_in_two_folders_is_refused(tmp_path):
    for folder in "clean", "noisy":
        write(tmp_path / "audio" / folder / "a.wav", "")
    with pytest.raises(InputError, match=r"a\.wav, which is in each of .*clean, .*noisy"):
        find_folder(str(tmp_path / "m.csv"), ["a.wav"])
    with pytest.raises(InputError, match=r"a\.wav could be any of .*clean/a\.wav, .*noisy/a\.wav"):
        manifest_of(tmp_path, "file\na.wav\n", within=str(tmp_path / "audio")).urls("file")
