"""Which columns hold the label, the speaker and the rest. Every choice is reported."""

import re
from collections.abc import Sequence

import pandas as pd

from paretofuse.corpus.segments import time_columns
from paretofuse.corpus.tables import column_key
from paretofuse.discovery.draft import NO_GROUP, Draft, Wishes
from paretofuse.discovery.layouts import MOST_CLASSES_OFFERED, no_speakers
from paretofuse.errors import InputError, some, suggest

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
PARTS = ("split", "fold")
_BOOKKEEPING = re.compile(r"(.*_|record|recording|file|clip|sample)?id|index|take|start|end")


def bookkeeping(columns: Sequence[str]) -> set[str]:
    """The columns that say which sample a row is, and are neither a class nor a measurement."""
    named = {c for c in columns if c in (*SPEAKERS, *PARTS) or _BOOKKEEPING.fullmatch(c)}
    return named.union(time_columns(columns))


def assign_roles(draft: Draft, rows: pd.DataFrame, wishes: Wishes, source: str) -> None:
    columns = list(rows)
    label = _given(wishes.label, "--label", columns, source) or _label(rows, wishes, source)
    others = [column for column in columns if column != label]
    if (wishes.group or "").lower() == NO_GROUP:
        group = NO_GROUP
    else:
        group = _given(wishes.group, "--group", others, source) or _group(others, wishes, source)
    draft.corpus |= {"label": label, "group": group}
    if parts := [column for column in PARTS if column in others and column != group]:
        if group == NO_GROUP:  # its makers' division may be all that keeps speakers apart
            draft.corpus[parts[0]] = parts[0]
        else:
            draft.notes.append(
                f"Each {group} is held out in turn. To follow the given {parts[0]} instead, "
                f'add {parts[0]} = "{parts[0]}" under [corpus].'
            )
    if covariates := [column for column in others if column in COVARIATES and column != group]:
        draft.corpus["covariates"] = covariates


def _given(name: str | None, option: str, columns: Sequence[str], source: str) -> str | None:
    if name and column_key(name) not in columns:
        raise InputError(f"{option}: {source} has no {name!r}. {suggest(name, columns)}")
    return name and column_key(name)


def _label(rows: pd.DataFrame, wishes: Wishes, source: str) -> str:
    named = [column for column in rows if column in LABELS]
    if len(named) == 1:
        return named[0]
    if options := named or _possible_labels(rows, wishes):
        raise InputError(
            f"Say which of {some(options, most=20)} in {source} to predict, as in:"
            f"{wishes.command(label=options[-1])}"
        )
    raise InputError(
        f"No column of {source} looks like a label ({some(list(rows), most=20) or 'it has none'}). "
        f"Add one with each sample's class, or name it:{wishes.command(label='NAME')}"
    )


def _possible_labels(rows: pd.DataFrame, wishes: Wishes) -> list[str]:
    """The columns whose values repeat as classes do, with the likeliest last."""
    barred = {*bookkeeping(list(rows)), column_key(wishes.group or "")}
    counts, words = rows.nunique(), rows.select_dtypes(exclude="number")
    options = [c for c in rows if c not in barred and 2 <= counts[c] <= len(rows) / 2]
    return sorted(
        options, key=lambda c: (c not in COVARIATES, counts[c] <= MOST_CLASSES_OFFERED, c in words)
    )


def _group(columns: Sequence[str], wishes: Wishes, source: str) -> str:
    named = [column for column in columns if column in SPEAKERS]
    if len(named) == 1:
        return named[0]
    ask = f"{wishes.command(group=named[0] if named else 'NAME')}"
    if named:
        raise InputError(f"Say which of {some(named)} in {source} to hold out, as in:{ask}")
    options = [column for column in columns if column not in time_columns(columns)]
    offer = f"\nIf one of {some(options, most=20)} does say so, name it:{ask}" if options else ""
    raise InputError(f"In {source}, {no_speakers(wishes)}{offer}")
