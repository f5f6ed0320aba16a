"""A draft from a manifest that the user already has."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from paretofuse.corpus.manifest import Manifest, read_manifest
from paretofuse.corpus.paths import find_folder
from paretofuse.discovery.draft import NO_GROUP, Draft, Wishes
from paretofuse.discovery.from_folder import short_path
from paretofuse.discovery.listing import kind_of
from paretofuse.discovery.modalities import Tables, choose_modalities, modality_name
from paretofuse.discovery.roles import COVARIATES, LABELS, SPEAKERS, assign_roles, bookkeeping
from paretofuse.errors import InputError, some
from paretofuse.features.extraction import read_table
from paretofuse.store import files

FILE_COLUMNS = (
    *("file", "path", "filename", "audio", "video", "markers"),
    *("file_name", "audio_filepath", "video_filepath", "audio_path", "wav"),
)


def lists_files(url: str) -> bool:
    """Whether this table can be read, and has a column of recordings."""
    with suppress(InputError):
        return bool(_file_columns(read_manifest(url, [*LABELS, *SPEAKERS], FILE_COLUMNS).rows))
    return False


def draft_from_manifest(url: str, wishes: Wishes) -> Draft:
    given = [name for name in (wishes.label, wishes.group) if name]
    manifest = read_manifest(url, [*given, *LABELS, *SPEAKERS], FILE_COLUMNS)
    listing = _file_columns(manifest.rows)
    draft = Draft(corpus={"manifest": short_path(url)}, found={"Manifest": short_path(url)})
    cells = [cell for column in listing for cell in manifest.rows[column].dropna().astype(str)]
    folder = files.folder(wishes.folder) if wishes.folder else find_folder(url, cells)
    if folder:
        draft.corpus["folder"] = short_path(folder)
        draft.found["Files"] = f"in {short_path(folder)}"
    others = manifest.rows.drop(columns=["id", *listing], errors="ignore")
    assign_roles(draft, others, wishes, files.file_name(url))
    if (group := draft.corpus["group"]) != NO_GROUP:
        reason = "as you asked" if wishes.group else "by its name (--group names another)"
        draft.found["Speakers"] = f"from the column `{group}`, {reason}"
    described = [draft.corpus["label"], group]
    manifest = read_manifest(url, described, listing, folder=folder)
    if listing:
        draft.modalities = _of_files(manifest, listing, wishes.commercial)
        read = {table.get("column", "file") for table in draft.modalities.values()}
        if unread := [column for column in listing if column not in read]:
            draft.notes.append(f"No modality reads the files in {some(unread)}.")
    else:
        draft.modalities = _of_tables(manifest, described, draft.notes)
    return draft


def _file_columns(rows: pd.DataFrame) -> list[str]:
    """Those in which most filled cells end like a recording or a table."""
    words = rows.select_dtypes(exclude="number").replace("", None)
    cells = {name: words[name].dropna().astype(str).str.strip() for name in words}
    named = [name for name, own in cells.items() if own.map(kind_of).notna().mean() > 0.5]
    return [name for name in named if name != "id"] or named


def _of_files(manifest: Manifest, listing: list[str], commercial: bool) -> Tables:
    columns = {c: [url for url in manifest.urls(c) if url and kind_of(url)] for c in listing}
    if tables := choose_modalities(columns, commercial):
        return tables
    example = columns[listing[0]][0]
    raise InputError(
        f"{manifest.url}: the files that it lists, such as {example}, are not there or cannot "
        "be read. Paths start at the manifest's folder, unless --folder names another."
    )


def _of_tables(manifest: Manifest, described: list[str], notes: list[str]) -> Tables:
    """A manifest with no files may hold the features itself, or lie beside tables that do."""
    try:
        if own := _table(manifest.url, manifest, described):
            return {"features": own}
    except InputError:
        if len(manifest.rows.select_dtypes("float").columns) > 1:
            raise  # it is meant as a table of features, and has a fault
    folder, tables = manifest.url.rpartition("/")[0], Tables()
    for name in files.names_in(folder):
        url, stem = f"{folder}/{name}", name.rpartition(".")[0]
        # A run's predictions have the same ids, and were made from the labels.
        is_other = kind_of(name) == "table" and url != manifest.url and stem != "predictions"
        try:
            if is_other and (table := _table(url, manifest, described)):
                tables[modality_name(stem, tables)] = table
        except InputError as error:
            notes.append(f"Not used as a modality: {error.problems[0]}")
    return tables


def _table(url: str, manifest: Manifest, described: list[str]) -> dict[str, Any] | None:
    """A code for the label is no feature, nor is a speaker's number or age."""
    is_own = url == manifest.url
    dataset = read_table("table", {}, url, ids=manifest.ids, reserved=described, is_manifest=is_own)
    values = pd.DataFrame(dataset.values, columns=dataset.names)
    by_class = values.groupby(np.array(manifest.column(described[0])))
    is_code = (by_class.max() - by_class.min()).max().eq(0) & (values.max() > values.min())
    not_measured = {*COVARIATES, *LABELS, *bookkeeping(dataset.names)}
    exclude = [name for name in dataset.names if name in not_measured or is_code[name]]
    if exclude == dataset.names:
        return None
    table = {"extractor": "table", "path": short_path(url)}
    return table | {"exclude": exclude} if exclude else table
