"""Small files that stand for huge ones are refused within a cap on memory and processor time."""

import io
import os
import resource
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from paretofuse.corpus import limits
from tests.support import command, write
from tests.unit.corpus.formats import SAVERS
from tests.unit.corpus.test_limits import sparse_file, two_days_of_sound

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
