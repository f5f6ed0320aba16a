"""What the user asked for, what was found, and the experiment file that follows from both."""

import re
import shlex
from dataclasses import dataclass, field, replace
from typing import Any

import tomlkit

NO_GROUP = "none"


@dataclass(frozen=True)
class Wishes:
    """The arguments of `init`."""

    corpus: str
    pattern: str | None = None
    label: str | None = None
    group: str | None = None
    folder: str | None = None
    commercial: bool = False
    name: str | None = None

    def command(self, **changes: str) -> str:
        """The same command with these options, on a line of its own and ready to paste."""
        options = vars(replace(self, **changes)).copy()  # type: ignore[arg-type]
        words = ["paretofuse", "init", options.pop("corpus")]
        for option, value in options.items():
            if value:
                words += [f"--{option}"] if value is True else [f"--{option}", value]
        return f"\n  {shlex.join(words)}"


@dataclass
class Draft:
    """`corpus` and `modalities` are tables of the experiment file."""

    corpus: dict[str, Any] = field(default_factory=dict)
    modalities: dict[str, dict[str, Any]] = field(default_factory=dict)
    manifest: str | None = None  # the text of a new one
    found: dict[str, str] = field(default_factory=dict)  # by topic, a choice and its reason
    notes: list[str] = field(default_factory=list)

    def document(self, name: str) -> dict[str, Any]:
        tables = {"corpus": self.corpus, "modalities": self.modalities}
        return {"name": name, "recipe": "auto", **tables}


def experiment_text(draft: Draft, name: str, classes: list[str]) -> str:
    """Users' text goes only into values, which tomlkit quotes. A comment may hold mere digits."""
    document = tomlkit.document()
    document.add(tomlkit.comment("Paths start at this file's folder."))
    document["name"] = _explained(name, "of the report, and of the model's versions")
    document["recipe"] = _explained("auto", 'or "baseline" (quick), "compact" (few features)')
    corpus = tomlkit.table()
    for key, value in draft.corpus.items():
        corpus[key] = _explained(value, _meaning(key, value))
    if codes := [label for label in classes if re.fullmatch("[0-9][0-9_.-]*", label)]:
        corpus.add(tomlkit.comment(f'classes.NAME = "{codes[0]}"  # gives a code a name'))
    document["corpus"] = corpus
    document["modalities"] = {
        modality: {key: _explained(value, _meaning(key, value)) for key, value in table.items()}
        for modality, table in draft.modalities.items()
    }
    return tomlkit.dumps(document)


def _meaning(key: str, value: Any) -> str | None:
    match key, value:
        case "group", "none":
            return "so the score may not hold for new speakers"
        case "extractor", "opensmile":
            return 'not for commercial use; "acoustic" is free'
    return {
        "folder": "in which the manifest's paths start",
        "label": "the column to predict",
        "group": "never in both training and testing",
        "split": "only `test` is scored",
        "fold": "each value is held out in turn",
        "covariates": "`check` tests whether one alone gives the label away",
        "exclude": "columns that are not measurements",
    }.get(key)


def _explained(value: Any, comment: str | None) -> Any:
    item = tomlkit.item(value)
    if comment:
        item.comment(comment).trivia.comment_ws = "  "
    return item
