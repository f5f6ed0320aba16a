"""Choosing extractors, from a look into a few files of each column."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import IO, Any

from paretofuse.discovery.listing import kind_of
from paretofuse.errors import ContentError, InputError
from paretofuse.features import media
from paretofuse.features.catalog import EXTRACTORS
from paretofuse.features.decoding import Track
from paretofuse.store import files

Tables = dict[str, dict[str, Any]]

FILES_LOOKED_INTO = 24
SIGNALS = ("eeg", "emg", "ecg", "bvp", "eda", "respiration")
SIGNAL_TABLES: Tables = {signal: {"extractor": "biosignal", "signal": signal} for signal in SIGNALS}
FACE_TABLES: Tables = {name: {"extractor": name} for name in ("markers", "action-units")}
SOUND_SETS = {"compare": "ComParE_2016", "emobase": "emobase", "egemaps": "eGeMAPSv02"}


def choose_modalities(columns: dict[str, list[str]], commercial: bool) -> Tables:
    """Given the URLs in each column of files. A video's sound is used if there is no other."""
    played = {c: urls for c, urls in columns.items() if kind_of(urls[0]) in ("audio", "video")}
    sound = [c for c, urls in played.items() if any_passes(urls, _track("audio"))]
    sound = [c for c in sound if kind_of(played[c][0]) == "audio"] or sound
    videos = {c: [url for url in urls if kind_of(url) == "video"] for c, urls in played.items()}
    chosen = [
        (column, "frames", {"extractor": "frames"})
        for column, urls in videos.items()
        if any_passes(urls, _track("video"))
    ]
    for column in (column for column in columns if column not in played):
        is_table = kind_of(columns[column][0]) == "table"
        offers = FACE_TABLES | SIGNAL_TABLES if is_table else SIGNAL_TABLES
        chosen += [(column, n, t) for n, t in offers.items() if suits(columns[column], t)]
    tables = _sound_tables(commercial, alone=not chosen and len(sound) == 1)
    return _named([(column, *each) for column in sound for each in tables.items()] + chosen)


def _sound_tables(commercial: bool, alone: bool) -> Tables:
    """With nothing else to fuse, several descriptions of the sound do better than one."""
    if commercial:
        return {"audio": {"extractor": "acoustic"}}
    sets = SOUND_SETS if alone else {"audio": SOUND_SETS["compare"]}
    return {name: {"extractor": "opensmile", "feature_set": each} for name, each in sets.items()}


def _named(chosen: list[tuple[str, str, dict[str, Any]]]) -> Tables:
    tables: Tables = {}
    for column, name, table in chosen:
        shared = sum(other == name for _, other, _ in chosen) > 1
        title = modality_name(f"{name}-{column}", tables) if shared else name
        tables[title] = table if column == "file" else table | {"column": column}
    return tables


def modality_name(text: str, taken: Tables) -> str:
    name = re.sub(r"[^\w-]+", "-", text).strip("-_") or "table"
    while name in (*taken, "model", "fusion"):
        name += "-2"
    return name


def suits(urls: list[str], table: dict[str, Any]) -> bool:
    """Whether the extractor that this table names accepts any of these files."""
    settings = EXTRACTORS.parse(table)
    return any_passes(urls, settings.build().inspect)


def objection(url: str, table: dict[str, Any]) -> str:
    """Why the extractor that this table names does not accept this file."""
    try:
        with files.opened(url) as file:
            EXTRACTORS.parse(table).build().inspect(file)
    except (ContentError, InputError, FileNotFoundError) as error:
        return str(error)
    return "the files beside it differ."


def any_passes(urls: list[str], test: Callable[[IO[bytes]], object]) -> bool:
    """Of a few files from all over the list. Bad files are for `check` to name."""
    for url in urls[:: max(1, len(urls) // FILES_LOOKED_INTO)]:
        with suppress(ContentError, InputError, FileNotFoundError), files.opened(url) as file:
            test(file)
            return True
    return False


def _track(kind: Track) -> Callable[[IO[bytes]], None]:
    return partial(media.expect_track, kind=kind)
