"""Small files that stand for huge ones are refused within a cap on memory and processor time."""

import io
import os
import resource
import subprocess
import zipfile
from pathlib import Path

import av
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.io import wavfile

from paretofuse.corpus import limits
from paretofuse.corpus.segments import Segment, Span
from paretofuse.errors import ContentError, InputError
from paretofuse.features import media
from paretofuse.features.extraction import inspect_file, opened
from paretofuse.features.tables.markers import Markers
from tests.support import command, write
from tests.unit.corpus.formats import SAVERS

MEMORY, SECONDS = 3 << 30, 60


def refusal(folder, **modalities):
    """What `check` says of a corpus. Each modality is an extractor and its file's content."""

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))

    rows = pd.DataFrame({"id": range(6), "label": [0, 1] * 3, "who": [0, 0, 1, 1, 2, 2]})
    text = 'recipe = "baseline"\ncorpus = { manifest = "m", label = "label", group = "who" }\n'
    for name, (extractor, make) in modalities.items():
        make(folder / name)
        rows.loc[0, name] = name
        key = "path" if extractor == "table" else "column"
        text += f'modalities.{name} = {{ extractor = "{extractor}", {key} = "{name}" }}\n'
    if not (folder / "m").exists():
        rows.to_csv(folder / "m", index=False)
    threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2"}
    done = subprocess.run(
        command("check", write(folder / "e.toml", text)),
        capture_output=True,
        text=True,
        preexec_fn=cap,
        env=os.environ | threads | {"COLUMNS": "999"},
    )
    assert (done.returncode, "Traceback" in done.stderr) == (1, False), done.stderr
    return done.stderr


def two_days_of_sound(path):
    wavfile.write(path, 1, np.zeros(2 * 86_400, np.int16))


def vast_frames(path):
    write(path, "YUV4MPEG2 W16000 H16000 F25:1 C444\nFRAME\n")


def stray_cell(path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "id", 1
    book.save(path)


def endless_ods(path):
    source = zipfile.ZipFile(io.BytesIO(SAVERS["ods"](pd.DataFrame({"id": [1], "a": [2]}))))
    with zipfile.ZipFile(path, "w") as archive:
        for name in source.namelist():
            part = source.read(name)
            for tag, what in (b"<table:table-row", b"rows"), (b"<table:table-cell", b"columns"):
                part = part.replace(tag, tag + b' table:number-%s-repeated="1600"' % what)
            archive.writestr(name, part)


def padded_workbook(path):
    write(path, SAVERS["xlsx"](pd.DataFrame({"id": [1]})))
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("padding", "")
        archive.getinfo("padding").file_size = 2 * 10**9


def many_cells(path):
    nothing = pa.nulls(6_000_000)
    pq.write_table(pa.table({f"c{n}": nothing for n in range(90)}), path)


def one_text_many_times(path):
    texts = pa.DictionaryArray.from_arrays(np.zeros(10**6, np.int32), ["x" * 10**5])
    pq.write_table(pa.table({"id": texts}), path, store_schema=False)


def sparse_file(path):
    with path.open("wb") as file:
        file.truncate(5 * 10**9)


def header(n_columns, n_rows):
    names = ",".join(f"f{n}" for n in range(n_columns))
    return lambda path: write(path, f"id,{names}\n" + "1\n" * n_rows)


CASES = {
    "long": ("opensmile", two_days_of_sound, limits.CLIP_HOURS),
    "vast": ("frames", vast_frames, limits.FRAME_SIDE),
    "wide": ("table", header(1_000_000, 1), limits.TABLE_COLUMNS),
    "ragged": ("table", header(50_000, 500_000), limits.TABLE_CELLS),
    "large": ("table", sparse_file, limits.TABLE_MEGABYTES),
    "stray": ("table", stray_cell, limits.WORKBOOK_CELLS),
    "repeated": ("table", endless_ods, limits.WORKBOOK_CELLS),
    "padded": ("table", padded_workbook, limits.WORKBOOK_MEGABYTES),
    "cells": ("table", many_cells, limits.TABLE_CELLS),
    "texts": ("table", one_text_many_times, limits.TABLE_MEGABYTES),
}


def test_each_file_past_a_limit_is_named_with_that_limit(tmp_path):
    said = refusal(tmp_path, **{name: case[:2] for name, case in CASES.items()})
    for name, (*_, limit) in CASES.items():
        assert f"/{name}: it is over the limit of {limit}. {limit.advice}" in said


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_manifest_with_too_many_rows_is_refused(tmp_path, kind):
    if kind == "csv":
        write(tmp_path / "m", "label,who\n" + "a,b\n" * 20_000_000)
    else:
        pq.write_table(pa.table({"label": pa.nulls(90_000_000)}), tmp_path / "m")
    said = refusal(tmp_path, a=("table", Path.touch))
    assert f"/m: it is over the limit of {limits.MANIFEST_ROWS}" in said


def test_a_clips_table_that_is_too_large_is_not_read(tmp_path):
    sparse_file(tmp_path / "markers")
    with pytest.raises(InputError, match=f"limit of {limits.TABLE_MEGABYTES}"):
        inspect_file(Markers(None), str(tmp_path / "markers"))


def test_the_limit_is_on_the_clip_so_a_segment_of_a_longer_file_is_read(tmp_path):
    two_days_of_sound(tmp_path / "long")
    with opened(Segment.of(str(tmp_path / "long"), Span(150_000, 150_100))) as file:
        assert len(media.read_sound(file, 10)) == 1000


def test_a_header_that_hides_the_length_does_not_get_round_the_limit():
    with av.open(file := io.BytesIO(), "w", format="matroska", options={"live": "1"}) as output:
        stream = output.add_stream("pcm_s16le", rate=8000, layout="mono")
        for seconds in range(0, 2 * 86_400, 500):  # dropouts, which would be filled with silence
            frame = av.AudioFrame.from_ndarray(np.zeros((1, 80), np.int16), "s16", "mono")
            frame.sample_rate, frame.pts = 8000, 8000 * seconds
            output.mux(stream.encode(frame))
    assert media.stated_seconds(file) < 60
    with pytest.raises(ContentError, match="limit of 24 hours"):
        media.read_sound(file, 10)
    with pytest.raises(ContentError, match="limit of 24 hours"):
        list(media.sound_blocks(file, 10, 10_000, 0))


def test_frames_that_grow_midway_are_refused():
    def stream_of_size(width):
        with av.open(file := io.BytesIO(), "w", format="mjpeg") as output:
            stream = output.add_stream("mjpeg", width=width, height=16, pix_fmt="yuvj420p")
            for _ in range(30):
                output.mux(stream.encode(av.VideoFrame(width, 16, "yuvj420p")))
        return file.getvalue()

    frames = media.timed_frames(io.BytesIO(stream_of_size(16) + stream_of_size(9000)), None)
    assert next(frames)[1].shape == (16, 16)
    with pytest.raises(ContentError, match="pixels a side"):
        list(frames)


def test_the_manual_states_every_limit():
    page = (Path(__file__).parents[3] / "docs" / "limits.md").read_text(encoding="utf-8")
    stated = [each for each in vars(limits).values() if isinstance(each, limits.Limit)]
    assert [limit for limit in stated if f"| {limit} |" not in page] == []
