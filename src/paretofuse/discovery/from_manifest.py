"""Drafting an experiment from a manifest that the user already has."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from paretofuse.corpus.manifest import Manifest, read_manifest
from paretofuse.corpus.paths import find_folder
from paretofuse.discovery.draft import NO_GROUP, Draft, InitOptions
from paretofuse.discovery.from_folder import short_path
from paretofuse.discovery.listing import kind_of
from paretofuse.discovery.modalities import Tables, choose_modalities, modality_name
from paretofuse.discovery.roles import (
    COVARIATES,
    LABELS,
    SPEAKERS,
    assign_roles,
    identifier_columns,
)
from paretofuse.errors import InputError, format_list
from paretofuse.features.extraction import read_table
from paretofuse.store import files

FILE_COLUMNS = (
    *("file", "path", "filename", "audio", "video", "markers"),
    *("file_name", "audio_filepath", "video_filepath", "audio_path", "wav"),
)


def lists_files(url: str) -> bool:
    """Return whether a table can be read and has a column of recordings."""
    with suppress(InputError):
        return bool(_file_columns(read_manifest(url, [*LABELS, *SPEAKERS], FILE_COLUMNS).rows))
    return False


def draft_from_manifest(url: str, options: InitOptions) -> Draft:
    """Return a draft that uses the files that a manifest lists, or else tables of features."""
    given = [name for name in (options.label, options.group) if name]
    manifest = read_manifest(url, [*given, *LABELS, *SPEAKERS], FILE_COLUMNS)
    file_columns = _file_columns(manifest.rows)
    draft = Draft(corpus={"manifest": short_path(url)}, findings={"Manifest": short_path(url)})
    cells = [cell for column in file_columns for cell in manifest.rows[column].dropna().astype(str)]
    folder = files.folder(options.folder) if options.folder else find_folder(url, cells)
    if folder:
        draft.corpus["folder"] = short_path(folder)
        draft.findings["Files"] = f"in {short_path(folder)}"
    others = manifest.rows.drop(columns=["id", *file_columns], errors="ignore")
    assign_roles(draft, others, options, files.file_name(url))
    if (group := draft.corpus["group"]) != NO_GROUP:
        reason = "as you asked" if options.group else "by its name (--group names another)"
        draft.findings["Speakers"] = f"from the column `{group}`, {reason}"
    reserved = [draft.corpus["label"], group]
    manifest = read_manifest(url, reserved, file_columns, folder=folder)
    if file_columns:
        draft.modalities = _file_modalities(manifest, file_columns, options.commercial)
        read = {table.get("column", "file") for table in draft.modalities.values()}
        if unread := [column for column in file_columns if column not in read]:
            draft.notes.append(f"No modality reads the files in {format_list(unread)}.")
    else:
        draft.modalities = _table_modalities(manifest, reserved, draft.notes)
    return draft


def _file_columns(rows: pd.DataFrame) -> list[str]:
    """Return the columns in which most filled cells end like a recording's or a table's name."""
    words = rows.select_dtypes(exclude="number").replace("", None)
    cells = {name: words[name].dropna().astype(str).str.strip() for name in words}
    named = [name for name, texts in cells.items() if texts.map(kind_of).notna().mean() > 0.5]
    return [name for name in named if name != "id"] or named


def _file_modalities(manifest: Manifest, file_columns: list[str], commercial: bool) -> Tables:
    columns = {c: [url for url in manifest.urls(c) if url and kind_of(url)] for c in file_columns}
    if tables := choose_modalities(columns, commercial):
        return tables
    example = columns[file_columns[0]][0]
    raise InputError(
        f"{manifest.url}: the files that it lists, such as {example}, are not there or cannot "
        "be read. Paths start at the manifest's folder, unless --folder names another."
    )


def _table_modalities(manifest: Manifest, reserved: list[str], notes: list[str]) -> Tables:
    """Return modalities for the features in the manifest, or else in the tables beside it."""
    try:
        if inline := _table_modality(manifest.url, manifest, reserved):
            return {"features": inline}
    except InputError:
        if len(manifest.rows.select_dtypes("float").columns) > 1:
            raise  # it is meant as a table of features, and has a fault
    folder, tables = manifest.url.rpartition("/")[0], Tables()
    for name in files.names_in(folder):
        url, stem = f"{folder}/{name}", name.rpartition(".")[0]
        # Skip a run's predictions: they have the same ids, but would leak the labels.
        is_other = kind_of(name) == "table" and url != manifest.url and stem != "predictions"
        try:
            if is_other and (table := _table_modality(url, manifest, reserved)):
                tables[modality_name(stem, tables)] = table
        except InputError as error:
            notes.append(f"Not used as a modality: {error.problems[0]}")
    return tables


def _table_modality(url: str, manifest: Manifest, reserved: list[str]) -> dict[str, Any] | None:
    """Return the modality for a table of features, or None if it has no measurements.

    Columns that encode the label, or that hold something like a speaker's number or age, are
    excluded.
    """
    is_manifest = url == manifest.url
    dataset = read_table(
        "table", {}, url, ids=manifest.ids, reserved=reserved, is_manifest=is_manifest
    )
    values = pd.DataFrame(dataset.values, columns=dataset.names)
    by_class = values.groupby(np.array(manifest.column(reserved[0])))
    is_code = (by_class.max() - by_class.min()).max().eq(0) & (values.max() > values.min())
    not_measured = {*COVARIATES, *LABELS, *identifier_columns(dataset.names)}
    exclude = [name for name in dataset.names if name in not_measured or is_code[name]]
    if exclude == dataset.names:
        return None
    table = {"extractor": "table", "path": short_path(url)}
    return table | {"exclude": exclude} if exclude else table
