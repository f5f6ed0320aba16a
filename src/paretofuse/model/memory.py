"""Samples that `predict` is handed as bytes, arrays or tables. They become files in memory."""

import io
import os
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import av
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.io import wavfile

from paretofuse.corpus.tables import column_key
from paretofuse.errors import InputError, some, suggest
from paretofuse.features.catalog import AUDIO_SUFFIXES, EXTRACTORS, VIDEO_SUFFIXES, TableSettings
from paretofuse.features.opening import InMemory, Source
from paretofuse.model.inputs import Inputs
from paretofuse.store import files
from paretofuse.values import Bundle

KINDS = (
    "Give a path, a file's bytes, (sound, rate), (frames, rate), or a DataFrame. "
    "A bare array has neither a rate nor column names."
)


def is_signal(given: Any) -> bool:
    return (
        isinstance(given, tuple) and len(given) == 2 and np.ndim(given[1]) == 0 < np.ndim(given[0])
    )


def from_rows(bundle: Bundle, rows: pd.DataFrame) -> Inputs:
    """Features for the model's table modalities. The ids are in `id`, or else the index."""
    rows = rows.rename(columns=lambda name: column_key(str(name)))
    settings = {name: EXTRACTORS.parse(m.settings) for name, m in bundle.modalities.items()}
    tables = {name: each for name, each in settings.items() if isinstance(each, TableSettings)}
    inputs = Inputs()
    for name, table in tables.items():
        if rows.columns.isin(bundle.modalities[name].names).any():
            ids = rows.get(_id_column(table), rows.index).astype(str)
            inputs.tables[name] = [_table("the DataFrame", rows, table, list(ids))]
            inputs.clips |= {sample: {} for sample in ids}
            if bundle.grouping and (column := column_key(bundle.grouping.column)) in rows:
                inputs.groups.update(zip(ids, rows[column].astype(str), strict=True))
    if not inputs.tables:
        wanted = [column for name in tables for column in bundle.modalities[name].names]
        advice = f"Name them {some(wanted)}." if wanted else "Give it files, or a manifest's path."
        raise InputError(f"The model reads none of the DataFrame's columns. {advice}")
    return inputs


def from_samples(bundle: Bundle, samples: list[Any]) -> Inputs:
    """Each is one recording, or a dict by modality. Their ids count from 1."""
    settings = {name: EXTRACTORS.parse(m.settings) for name, m in bundle.modalities.items()}
    media = {*AUDIO_SUFFIXES, *VIDEO_SUFFIXES}
    listeners = [name for name, each in settings.items() if media.intersection(each.suffixes)]
    inputs = Inputs()
    for number, sample in enumerate(samples, start=1):
        own, title = {}, f"sample {number}"
        if not isinstance(sample, Mapping):
            sample = dict.fromkeys(listeners or settings, _source(title, sample))
        for name, given in sample.items():
            if name not in settings:
                raise InputError(
                    f"{title}: the model has no {name!r}. {suggest(str(name), settings)}"
                )
            if given is None:
                continue
            if not isinstance(settings[name], TableSettings):
                own[name] = _source(f"{title}, {name}", given)
            elif isinstance(given, pd.DataFrame):
                table = _table(f"{title}, {name}", given, settings[name], str(number))
                inputs.tables.setdefault(name, []).append(table)
            else:
                raise InputError(f"{title}: give {name} as a DataFrame with named columns.")
        inputs.add(str(number), own)
    return inputs


def _id_column(table: TableSettings) -> str:
    return column_key(getattr(table, "id_column", "id"))


def _table(title: str, rows: pd.DataFrame, table: TableSettings, ids: str | list[str]) -> InMemory:
    named = rows.rename(columns=lambda name: column_key(str(name))).assign(
        **{_id_column(table): ids}
    )
    return InMemory(title, named.to_csv(index=False).encode())


def _source(title: str, given: Any) -> Source:
    if isinstance(given, InMemory):
        return given
    if isinstance(given, str | os.PathLike):
        return files.locate(given)
    if isinstance(given, bytes | bytearray | memoryview):
        return InMemory(title, bytes(given))
    if isinstance(given, pd.DataFrame):
        return InMemory(title, given.to_csv(index=False).encode())
    if not is_signal(given):
        raise InputError(f"{title} is a {type(given).__name__}. {KINDS}")
    values, rate = np.asarray(given[0]), given[1]
    try:
        return InMemory(title, _wav(values, rate) if values.ndim <= 2 else _video(values, rate))
    except (ValueError, TypeError, ArithmeticError, av.FFmpegError) as error:
        raise InputError(f"{title}: {error}") from None


def _wav(sound: NDArray[Any], rate: float) -> bytes:
    """Of two axes, the shorter is the channels."""
    is_float = sound.dtype.kind == "f"
    if not (np.abs(sound).max(initial=0) < 8 if is_float else sound.dtype in (np.int16, np.int32)):
        raise ValueError("give sound as floats from -1 to 1, or as int16 or int32.")
    if rate < 1:
        raise ValueError("give the rate in samples a second.")
    file = io.BytesIO()
    wavfile.write(file, round(rate), sound.T if len(sound) < sound.shape[-1] else sound)
    return file.getvalue()


def _video(frames: NDArray[Any], rate: float) -> bytes:
    if frames.dtype != np.uint8 or frames.shape[3:] not in ((), (3,)):
        raise ValueError("give frames as uint8: (frames, height, width), or with 3 more for RGB.")
    layout, file = "gray" if frames.ndim == 3 else "rgb24", io.BytesIO()
    with av.open(file, "w", format="nut") as container:
        stream = container.add_stream("rawvideo", rate=Fraction(rate).limit_denominator(1001))
        stream.codec_context.height, stream.codec_context.width = frames.shape[1:3]
        stream.codec_context.pix_fmt = layout
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format=layout)))
        container.mux(stream.encode(None))
    return file.getvalue()
