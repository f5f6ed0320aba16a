"""Choosing extractors by inspecting a few files of each column."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import IO, Any

from paretofuse.discovery.listing import kind_of
from paretofuse.errors import ContentError, InputError
from paretofuse.features import media
from paretofuse.features.catalog import EXTRACTORS
from paretofuse.features.media import Track
from paretofuse.store import files

Tables = dict[str, dict[str, Any]]

FILES_TO_INSPECT = 24
SIGNALS = ("eeg", "emg", "ecg", "bvp", "eda", "respiration")
SIGNAL_TABLES: Tables = {signal: {"extractor": "biosignal", "signal": signal} for signal in SIGNALS}
FACE_TABLES: Tables = {name: {"extractor": name} for name in ("markers", "action-units")}
SOUND_SETS = {"compare": "ComParE_2016", "emobase": "emobase", "egemaps": "eGeMAPSv02"}


def choose_modalities(columns: dict[str, list[str]], commercial: bool) -> Tables:
    """Return the tables of the modalities, given the URLs in each column of files.

    A video's sound is used only if there are no sound files. With `commercial`, no extractor is
    chosen whose licence bars commercial use.
    """
    recordings = {c: urls for c, urls in columns.items() if kind_of(urls[0]) in ("audio", "video")}
    sound = [c for c, urls in recordings.items() if _has_track(urls, "audio")]
    sound = [c for c in sound if kind_of(recordings[c][0]) == "audio"] or sound
    videos = {c: [url for url in urls if kind_of(url) == "video"] for c, urls in recordings.items()}
    with_video = [column for column, urls in videos.items() if _has_track(urls, "video")]
    chosen = [(column, "frames", {"extractor": "frames"}) for column in with_video]
    for column in (column for column in columns if column not in recordings):
        is_table = kind_of(columns[column][0]) == "table"
        candidates = FACE_TABLES | SIGNAL_TABLES if is_table else SIGNAL_TABLES
        chosen += [
            (column, n, t) for n, t in candidates.items() if extractor_accepts(columns[column], t)
        ]
    tables = _sound_tables(commercial, alone=not chosen and len(sound) == 1)
    return _named([(column, *entry) for column in sound for entry in tables.items()] + chosen)


def _sound_tables(commercial: bool, alone: bool) -> Tables:
    """Return the audio modalities. If sound is all there is, several feature sets are fused."""
    if commercial:
        return {"audio": {"extractor": "acoustic"}}
    sets = SOUND_SETS if alone else {"audio": SOUND_SETS["compare"]}
    return {name: {"extractor": "opensmile", "feature_set": value} for name, value in sets.items()}


def _named(chosen: list[tuple[str, str, dict[str, Any]]]) -> Tables:
    tables: Tables = {}
    for column, name, table in chosen:
        shared = sum(other == name for _, other, _ in chosen) > 1
        title = modality_name(f"{name}-{column}", tables) if shared else name
        tables[title] = table if column == "file" else table | {"column": column}
    return tables


def modality_name(text: str, taken: Tables) -> str:
    """Turn text into a valid modality name that is not yet taken."""
    name = re.sub(r"[^\w-]+", "-", text).strip("-_") or "table"
    while name in (*taken, "model", "fusion"):
        name += "-2"
    return name


def extractor_accepts(urls: list[str], table: dict[str, Any]) -> bool:
    """Return whether the extractor that a modality's table names accepts any of these files."""
    return _any_file_passes(urls, EXTRACTORS.parse(table).build().inspect)


def rejection_reason(url: str, table: dict[str, Any]) -> str:
    """Return why the extractor that a modality's table names rejects this file."""
    try:
        with files.opened(url) as file:
            EXTRACTORS.parse(table).build().inspect(file)
    except (ContentError, InputError, FileNotFoundError) as error:
        return str(error)
    return "the files beside it differ."


def _any_file_passes(urls: list[str], test: Callable[[IO[bytes]], object]) -> bool:
    """Return whether any of an even sample of the files passes a test. `check` reports the rest."""
    for url in urls[:: max(1, len(urls) // FILES_TO_INSPECT)]:
        with suppress(ContentError, InputError, FileNotFoundError), files.opened(url) as file:
            test(file)
            return True
    return False


def _has_track(urls: list[str], kind: Track) -> bool:
    return _any_file_passes(urls, partial(media.expect_track, kind=kind))
