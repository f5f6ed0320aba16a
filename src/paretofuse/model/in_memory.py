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
from paretofuse.errors import InputError, Problems, format_list, suggest
from paretofuse.features.catalog import AUDIO_SUFFIXES, VIDEO_SUFFIXES
from paretofuse.features.extraction import InMemory, Source
from paretofuse.features.tables.settings import SequenceTableSettings
from paretofuse.model.inputs import Inputs, InputSorter, TableInput
from paretofuse.store import files

KINDS = (
    "Give a path, a file's bytes, (sound, rate), (frames, rate), or a DataFrame. "
    "A bare array has neither a rate nor column names."
)
MEDIA_SUFFIXES = {*AUDIO_SUFFIXES, *VIDEO_SUFFIXES}


def is_signal(given: Any) -> bool:
    """Tell whether an input is a pair of an array and its rate."""
    if not (isinstance(given, tuple) and len(given) == 2):
        return False
    values, rate = given
    is_array = isinstance(values, list | tuple) or np.ndim(values) > 0
    return is_array and not isinstance(rate, list | tuple) and np.ndim(rate) == 0


def from_rows(sorter: InputSorter, rows: pd.DataFrame) -> Inputs:
    """Gather a DataFrame of features, whose ids are in `id` or else in the index."""
    title, tables = "the DataFrame", sorter.tables
    columns = set(_with_plain_columns(title, rows))
    names = tables.match(title, columns)
    others = [name for name in tables.settings if name not in names]
    incomplete = tables.partly_in(columns, others)
    Problems(tables.missing(title, columns, name) for name in incomplete).raise_any()
    if not names:
        wanted = sorted(set().union(*tables.features.values()))
        advice = (
            f"Name them {format_list(wanted)}."
            if wanted
            else "Give it files or a manifest's path, or a recording as {MODALITY: DataFrame}."
        )
        raise InputError(f"The model reads none of the DataFrame's columns. {advice}")
    inputs = Inputs()
    for name in names:
        _add_rows(sorter, inputs, title, name, rows)
    return inputs


def holds_tables(sorter: InputSorter, given: Mapping[Any, Any]) -> bool:
    """Tell whether a dict holds whole tables by modality, as opposed to one sample."""

    def is_whole(name: str, table: Any) -> bool:
        if not isinstance(table, pd.DataFrame):
            return isinstance(table, str | os.PathLike)
        has_ids = _id_column(sorter, name) in _with_plain_columns(name, table)
        is_sequence = isinstance(sorter.settings[name], SequenceTableSettings)
        return has_ids or (len(table) > 1 and not is_sequence)

    tables = {name: table for name, table in given.items() if table is not None}
    are_tables = tables.keys() <= sorter.tables.settings.keys()
    return are_tables and any(is_whole(name, table) for name, table in tables.items())


def from_tables(sorter: InputSorter, tables: Mapping[str, Any]) -> Inputs:
    """Gather a DataFrame or a path for each table modality, joining their rows by id."""
    inputs = Inputs()
    for name, table in tables.items():
        if isinstance(table, str | os.PathLike):
            inputs.add_table(name, files.locate(table))
        elif table is not None:
            _add_rows(sorter, inputs, f"the DataFrame for {name}", name, table)
    frames = [set(each.ids) for tables in inputs.tables.values() for each in tables if each.ids]
    if len(frames) > 1 and sum(map(len, frames)) == len(inputs.clips):
        raise InputError(
            f"The DataFrames for {format_list(list(inputs.tables))} have no id in common. Give "
            "them the same ids, in a column `id` or in the index."
        )
    sorter.add_table_rows(inputs)
    return inputs


def from_samples(sorter: InputSorter, samples: list[Any]) -> Inputs:
    """Gather samples that are each one recording or a dict by modality. Ids count from 1."""
    inputs = Inputs()
    for number, sample in enumerate(samples, start=1):
        sources, title = {}, f"sample {number}"
        if not isinstance(sample, Mapping):
            inputs.add(str(number), _unnamed(sorter, title, sample))
            continue
        for name, given in sample.items():
            if name not in sorter.settings:
                advice = suggest(str(name), sorter.settings)
                raise InputError(f"{title}: the model has no {name!r}. {advice}")
            if given is None:
                continue
            if name in sorter.clips:
                _require_kind(sorter, title, name, given)
                sources[name] = _source(f"{title}, {name}", given)
            else:
                _add_rows(sorter, inputs, f"{title}, {name}", name, given, str(number))
        inputs.add(str(number), sources)
    return inputs


def _unnamed(sorter: InputSorter, title: str, given: Any) -> dict[str, Source]:
    """One recording, for all the modalities that read its kind of file."""
    source = _source(title, given)
    if not sorter.clips:
        raise InputError(f"{title}: the model reads tables. Give it one DataFrame, or paths.")
    media = [name for name in sorter.clips if _reads_media(sorter, name)]
    others = [name for name in sorter.clips if name not in media]
    names = (others or media) if isinstance(given, pd.DataFrame) else (media or others)
    _require_kind(sorter, title, names[0], given)
    sorter.require_one_column(title, names)
    return dict.fromkeys(names, source)


def _reads_media(sorter: InputSorter, name: str) -> bool:
    return not MEDIA_SUFFIXES.isdisjoint(sorter.clips[name].suffixes)


def _require_kind(sorter: InputSorter, title: str, name: str, given: Any) -> None:
    if _reads_media(sorter, name):
        if isinstance(given, pd.DataFrame):
            raise InputError(f"{title}: {name} reads sound or video, and not a table. {KINDS}")
    elif sorter.clips[name].suffixes and (is_signal(given) or isinstance(given, np.ndarray)):
        raise InputError(
            f"{title}: {name} finds its channels by name, and an array has no names. Give "
            f'{{"{name}": DataFrame}}, with a column a channel and a `time` column in seconds.'
        )


def _id_column(sorter: InputSorter, name: str) -> str:
    return column_key(getattr(sorter.settings[name], "id_column", "id"))


def _add_rows(
    sorter: InputSorter, inputs: Inputs, title: str, name: str, rows: Any, sample: str | None = None
) -> None:
    """The rows of a table modality. They are all of one `sample`, or else each has its own id."""
    if not isinstance(rows, pd.DataFrame):
        raise InputError(f"{title}: give it as a DataFrame with named columns.")
    rows, key = _with_plain_columns(title, rows), _id_column(sorter, name)
    if rows.empty:
        raise InputError(f"{title} is empty. Give it a row for each sample.")
    is_sequence = isinstance(sorter.settings[name], SequenceTableSettings)
    if sample is None:
        if is_sequence and key not in rows and rows.index.is_unique:
            raise InputError(
                f"{title} has no column {key} to say which steps of {name} belong together. "
                f'Add it, or give one sample as {{"{name}": DataFrame}}.'
            )
        ids = _texts(title, "id", rows[key] if key in rows else rows.index.to_series())
        inputs.clips |= {each: {} for each in ids}
    else:
        n_ids = rows[key].nunique() if key in rows else 1
        if (n_ids if is_sequence else len(rows)) > 1:
            raise InputError(
                f"{title} holds several samples. Give a dict for each, or one dict of tables alone."
            )
        ids = [sample] * len(rows)
    for column in (column for column in map(column_key, sorter.group) if column in rows):
        inputs.groups.update(zip(ids, _texts(title, column, rows[column]), strict=True))
    source = InMemory(title, rows.assign(**{key: ids}).to_csv(index=False).encode())
    inputs.tables.setdefault(name, []).append(TableInput(source, ids=ids))


def _with_plain_columns(title: str, rows: pd.DataFrame) -> pd.DataFrame:
    """With its columns named as the readers of files name them."""
    rows = _with_index_as_columns(title, rows).rename(columns=lambda name: column_key(str(name)))
    if repeated := [name for name in rows.columns[rows.columns.duplicated()].unique() if name]:
        raise InputError(
            f"{title}: more than one column is called {format_list(repeated)}. Rename them."
        )
    return rows


def _with_index_as_columns(title: str, rows: pd.DataFrame) -> pd.DataFrame:
    """A named level of the index may hold the ids, the speakers or the times."""
    if rows.columns.nlevels > 1:
        raise InputError(f"{title}: its columns are a MultiIndex. Give each column one name.")
    taken = {column_key(str(name)) for name in rows.columns}
    levels = [n for n in rows.index.names if n is not None and column_key(str(n)) not in taken]
    return rows.assign(**{str(name): rows.index.get_level_values(name) for name in levels})


def _texts(title: str, what: str, cells: pd.Series) -> list[str]:
    """Ids or speakers as a file would hold them. The levels of a MultiIndex are joined by `/`."""

    def text(cell: Any) -> str:
        if isinstance(cell, tuple):
            return "/".join(map(text, cell))
        return "" if pd.isna(cell) else str(cell).strip()

    texts = list(map(text, cells))
    if "" in texts:
        raise InputError(f"{title}: row {texts.index('') + 1} has no {what}. Fill it in.")
    return texts


def _source(title: str, given: Any) -> Source:
    if isinstance(given, InMemory):
        return given
    if isinstance(given, str | os.PathLike):
        return files.locate(given)
    if isinstance(given, bytes | bytearray | memoryview):
        return InMemory(title, bytes(given))
    if isinstance(given, pd.DataFrame):
        return InMemory(title, _with_index_as_columns(title, given).to_csv(index=False).encode())
    if not is_signal(given):
        raise InputError(f"{title} is a {type(given).__name__}. {KINDS}")
    try:
        values, rate = np.asarray(given[0]), float(given[1])
        return InMemory(title, _wav(values, rate) if values.ndim <= 2 else _video(values, rate))
    except (ValueError, TypeError, ArithmeticError, av.FFmpegError) as error:
        raise InputError(f"{title}: {error}") from None


def _wav(sound: NDArray[Any], rate: float) -> bytes:
    """Encode sound as a WAV file. Of two axes, the shorter is the channels."""
    is_float = sound.dtype.kind == "f"
    if not (np.abs(sound).max(initial=0) < 8 if is_float else sound.dtype in (np.int16, np.int32)):
        raise ValueError("give sound as floats from -1 to 1, or as int16 or int32.")
    if not 1 <= rate < np.inf:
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
