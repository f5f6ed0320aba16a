"""Which columns hold the label, the speaker and the rest. Every choice is reported."""

from collections.abc import Sequence

from paretofuse.corpus.tables import column_key
from paretofuse.errors import InputError, some, suggest
from paretofuse.survey.draft import NO_GROUP, Draft, Wishes
from paretofuse.survey.layouts import no_speakers

LABELS = ("label", "emotion", "class", "category", "target", "diagnosis", "species")
_PEOPLE = ("speaker", "spk", "actor", "subject", "participant", "patient", "person", "animal")
# Not `group`, which as often holds "patient" and "control".
SPEAKERS = tuple(word + end for word in _PEOPLE for end in ("", "_id", "id"))
COVARIATES = (
    *("sex", "gender", "age", "site", "centre", "center", "hospital", "device", "microphone"),
    *("camera", "language", "session", "channel", "sentence", "corpus", "dataset"),
)
PARTS = ("split", "fold")


def assign_roles(draft: Draft, columns: Sequence[str], wishes: Wishes, source: str) -> None:
    label = _given(wishes.label, "--label", columns, source) or _label(columns, wishes, source)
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


def _label(columns: Sequence[str], wishes: Wishes, source: str) -> str:
    named = [column for column in columns if column in LABELS]
    if len(named) == 1:
        return named[0]
    options = named or [c for c in columns if c not in (*SPEAKERS, *PARTS)] or ["NAME"]
    raise InputError(
        f"Say which of {some(named or columns, most=20)} in {source} to predict, as in:"
        f"{wishes.command(label=options[-1])}"
    )


def _group(columns: Sequence[str], wishes: Wishes, source: str) -> str:
    named = [column for column in columns if column in SPEAKERS]
    if len(named) == 1:
        return named[0]
    ask = f"{wishes.command(group=named[0] if named else 'NAME')}"
    if named:
        raise InputError(f"Say which of {some(named)} in {source} to hold out, as in:{ask}")
    offer = f"\nIf one of {some(columns, most=20)} does say so, name it:{ask}" if columns else ""
    raise InputError(f"In {source}, {no_speakers(wishes)}{offer}")
