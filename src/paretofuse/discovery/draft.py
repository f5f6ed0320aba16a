"""The options of `init`, the draft that discovery fills in, and its text as an experiment file."""

import re
import shlex
from dataclasses import dataclass, field
from typing import Any

import tomlkit

NO_GROUP = "none"
_COMMENTS = {
    "folder": "in which the manifest's paths start",
    "label": "the column to predict",
    "group": "never in both training and testing",
    "group=none": "so the score may not hold for new speakers",
    "split": "only `test` is scored",
    "fold": "each value is held out in turn",
    "covariates": "`check` tests whether one alone gives the label away",
    "exclude": "columns that are not measurements",
    "extractor=opensmile": 'not for commercial use; "acoustic" is free',
}


@dataclass(frozen=True)
class InitOptions:
    """The arguments of `init`."""

    corpus: str
    pattern: str | None = None
    label: str | None = None
    group: str | None = None
    folder: str | None = None
    commercial: bool = False
    name: str | None = None

    def command(self, **changes: str) -> str:
        """Return the user's command with these options changed, on a new line, ready to paste."""
        options = vars(self) | changes
        words = ["paretofuse", "init", options.pop("corpus")]
        for option, value in options.items():
            if value:
                words += [f"--{option}"] if value is True else [f"--{option}", value]
        return f"\n  {shlex.join(words)}"


@dataclass
class Draft:
    """An experiment file in the making.

    Attributes
    ----------
    corpus, modalities : the file's tables of these names.
    manifest : the text of a new manifest, if one has to be written.
    findings : what was discovered, by topic, to show to the user.
    notes : warnings for the user.
    """

    corpus: dict[str, Any] = field(default_factory=dict)
    modalities: dict[str, dict[str, Any]] = field(default_factory=dict)
    manifest: str | None = None
    findings: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def document(self, name: str) -> dict[str, Any]:
        """Return the experiment file's content, for validation."""
        tables = {"corpus": self.corpus, "modalities": self.modalities}
        return {"name": name, "recipe": "auto", **tables}


def experiment_text(draft: Draft, name: str, classes: list[str]) -> str:
    """Return the draft as TOML, with a comment that explains each key.

    Users' text goes only into values, which tomlkit quotes. Of a class's name, a comment holds
    nothing but a numeric code.
    """
    document = tomlkit.document()
    document.add(tomlkit.comment("Paths start at this file's folder."))
    document["name"] = _with_comment(name, "of the report, and of the model's versions")
    document["recipe"] = _with_comment("auto", 'or "baseline" (quick), "compact" (few features)')
    corpus = _commented_table(draft.corpus)
    if codes := [label for label in classes if re.fullmatch("[0-9][0-9_.-]*", label)]:
        corpus.add(tomlkit.comment(f'classes.NAME = "{codes[0]}"  # gives a code a name'))
    document["corpus"] = corpus
    document["modalities"] = {key: _commented_table(t) for key, t in draft.modalities.items()}
    return tomlkit.dumps(document)


def _commented_table(values: dict[str, Any]) -> Any:
    table = tomlkit.table()
    for key, value in values.items():
        table[key] = _with_comment(value, _COMMENTS.get(f"{key}={value}") or _COMMENTS.get(key))
    return table


def _with_comment(value: Any, comment: str | None) -> Any:
    item = tomlkit.item(value)
    if comment:
        item.comment(comment).trivia.comment_ws = "  "
    return item
