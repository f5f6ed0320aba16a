"""Choosing the columns that hold the label, the speaker, the split and the covariates."""

import re
from collections.abc import Sequence

import pandas as pd

from paretofuse.corpus.segments import time_columns
from paretofuse.corpus.tables import column_key
from paretofuse.discovery.draft import NO_GROUP, Draft, InitOptions
from paretofuse.discovery.layouts import MAX_LIKELY_CLASSES, no_speakers_message
from paretofuse.errors import InputError, format_list, suggest

LABELS = ("label", "emotion", "class", "category", "target", "diagnosis", "species")
_PEOPLE = (
    *("speaker", "spk", "spkr", "actor", "subject"),
    *("participant", "patient", "person", "animal"),
)
# Not `group`, which as often holds "patient" and "control".
SPEAKERS = tuple(word + end for word in _PEOPLE for end in ("", "_id", "id"))
COVARIATES = (
    *("sex", "gender", "age", "site", "centre", "center", "hospital", "device", "microphone"),
    *("camera", "language", "session", "channel", "sentence", "corpus", "dataset"),
)
SPLIT_COLUMNS = ("split", "fold")
_BOOKKEEPING = re.compile(r"(.*_|record|recording|file|clip|sample)?id|index|take|start|end")


def identifier_columns(columns: Sequence[str]) -> set[str]:
    """Return the columns that identify a sample, and are neither a class nor a measurement."""
    named = {c for c in columns if c in (*SPEAKERS, *SPLIT_COLUMNS) or _BOOKKEEPING.fullmatch(c)}
    return named.union(time_columns(columns))


def assign_roles(draft: Draft, rows: pd.DataFrame, options: InitOptions, source: str) -> None:
    """Enter the columns' roles in the draft, or raise an `InputError` that asks the user.

    `source` is what messages call the table.
    """
    columns = list(rows)
    label = _named_column(options.label, "--label", columns, source)
    label = label or _find_label(rows, options, source)
    others = [column for column in columns if column != label]
    if (options.group or "").lower() == NO_GROUP:
        group = NO_GROUP
    else:
        named = _named_column(options.group, "--group", others, source)
        group = named or _find_group(others, options, source)
    draft.corpus |= {"label": label, "group": group}
    if splits := [column for column in SPLIT_COLUMNS if column in others and column != group]:
        if group == NO_GROUP:  # the given split may be all that keeps the speakers apart
            draft.corpus[splits[0]] = splits[0]
        else:
            draft.notes.append(
                f"Each {group} is held out in turn. To follow the given {splits[0]} instead, "
                f'add {splits[0]} = "{splits[0]}" under [corpus].'
            )
    if covariates := [column for column in others if column in COVARIATES and column != group]:
        draft.corpus["covariates"] = covariates


def _named_column(name: str | None, option: str, columns: Sequence[str], source: str) -> str | None:
    if name and column_key(name) not in columns:
        raise InputError(f"{option}: {source} has no {name!r}. {suggest(name, columns)}")
    return name and column_key(name)


def _find_label(rows: pd.DataFrame, options: InitOptions, source: str) -> str:
    named = [column for column in rows if column in LABELS]
    if len(named) == 1:
        return named[0]
    if candidates := named or _possible_labels(rows, options):
        raise InputError(
            f"Say which of {format_list(candidates, most=20)} in {source} to predict, as in:"
            f"{options.command(label=candidates[-1])}"
        )
    raise InputError(
        f"No column of {source} looks like a label "
        f"({format_list(list(rows), most=20) or 'it has none'}). Add one with each sample's class, "
        f"or name it:{options.command(label='NAME')}"
    )


def _possible_labels(rows: pd.DataFrame, options: InitOptions) -> list[str]:
    """Return the columns whose values repeat as classes do, with the likeliest last."""
    excluded = {*identifier_columns(list(rows)), column_key(options.group or "")}
    counts, words = rows.nunique(), rows.select_dtypes(exclude="number")
    candidates = [c for c in rows if c not in excluded and 2 <= counts[c] <= len(rows) / 2]
    return sorted(
        candidates, key=lambda c: (c not in COVARIATES, counts[c] <= MAX_LIKELY_CLASSES, c in words)
    )


def _find_group(columns: Sequence[str], options: InitOptions, source: str) -> str:
    named = [column for column in columns if column in SPEAKERS]
    if len(named) == 1:
        return named[0]
    command = options.command(group=named[0] if named else "NAME")
    if named:
        raise InputError(
            f"Say which of {format_list(named)} in {source} to hold out, as in:{command}"
        )
    candidates = [column for column in columns if column not in time_columns(columns)]
    offer = f"\nIf one of {format_list(candidates, most=20)} does say so, name it:{command}"
    raise InputError(f"In {source}, {no_speakers_message(options)}{offer if candidates else ''}")
