"""Parsing a clip's speaker and label from its path, by a user's pattern or a known corpus's."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple
from unicodedata import normalize

from paretofuse.corpus.spelling import spelling
from paretofuse.discovery.listing import kind_of
from paretofuse.errors import InputError

Fields = dict[str, str]

RESERVED = ("id", "file", "video", "signal", "markers")  # the manifest's own columns
_TOKEN = re.compile(r"\{(?P<field>[a-z]\w*)(?::(?P<width>[1-9]\d?))?\}|\*+|[^{}*]+", re.I | re.A)
_DIGITS_OR_LETTERS = r"\d++|[^\W\d_]++"


class ParsedName(NamedTuple):
    """What a file's name says: a key that all files of one clip share, and the clip's fields."""

    clip: str
    fields: Fields


@dataclass(frozen=True)
class NamingScheme:
    """A convention for naming a corpus's files.

    Attributes
    ----------
    title : what messages call it.
    expression : a regular expression for the end of a path without its extension.
    decode : for a known corpus, whose names are unique, turns the matched codes into fields.
    """

    title: str
    expression: str
    decode: Callable[[Fields], ParsedName] | None = None

    def parse(self, stem: str) -> ParsedName | None:
        """Parse a path without its extension. Return None if it does not follow the scheme."""
        # macOS stores Ä as two characters.
        match = re.search(rf"(?:^|/)({self.expression})\Z", normalize("NFC", stem), re.I)
        if not match:
            return None
        fields = {name: text.strip() for name, text in match.groupdict().items()}
        if self.decode:
            return self.decode({name: text.upper() for name, text in fields.items()})
        return ParsedName(re.sub(r"\d+", lambda n: spelling(n[0]), match[1].casefold()), fields)


def from_pattern(pattern: str) -> NamingScheme:
    """Return the naming scheme that a `--pattern` describes.

    `{field}` is a column, `{field:2}` a column of two characters, and `*` any text within one name.

    >>> from_pattern("{speaker}-*-{label}").parse("wav/ann-07-joy").fields
    {'speaker': 'ann', 'label': 'joy'}
    """
    text = normalize("NFC", pattern).replace("\\", "/").removeprefix("./")
    text = text.rpartition(".")[0] if kind_of(text) or text.endswith(".*") else text
    tokens = list(_TOKEN.finditer(text))
    names = [token["field"].lower() for token in tokens if token["field"]]
    if "".join(token[0] for token in tokens) != text or not names:
        raise InputError(
            f"--pattern {pattern}: name each part with a word in braces, "
            "as in '{speaker}-{take}-{label}'."
        )
    if taken := [name for name in names if name in RESERVED]:
        raise InputError(f"--pattern {pattern}: the manifest needs the name {taken[0]}. Change it.")
    parts = (_expression(tokens, place) for place in range(len(tokens)))
    return NamingScheme(f"the pattern {pattern}", "".join(parts))


def _expression(tokens: list[re.Match[str]], place: int) -> str:
    """Return the regular expression of one token of a pattern.

    A field never holds the separators beside it, so that a name splits in one way only.
    """
    token, before, after = tokens[place], tokens[:place], tokens[place + 1 : place + 2]
    if not token["field"]:
        return "[^/]*" if token[0].startswith("*") else re.escape(token[0])
    name = token["field"].lower()
    if any((other["field"] or "").lower() == name for other in before):
        return f"(?P={name})"
    if token["width"]:
        return f"(?P<{name}>[^/]{{{token['width']}}})"
    if after and (after[0][0].startswith("*") or (after[0]["field"] and not after[0]["width"])):
        return f"(?P<{name}>{_DIGITS_OR_LETTERS})"
    adjacent = [other[0][-1] for other in before[-1:]] + [other[0][0] for other in after]
    separators = "".join(mark for mark in adjacent if not mark.isalnum() and mark not in "{}*")
    return f"(?P<{name}>[^/{re.escape(separators)}]+)"


def _codes(codes: str, words: str) -> dict[str, str]:
    return dict(zip(codes.split(), words.split(), strict=True))


_SAVEE = _codes("A D F H N SA SU", "anger disgust fear happiness neutral sadness surprise")
_EMODB = _codes("W L E A F T N", "anger boredom disgust fear happiness sadness neutral")
_EMODB_WOMEN = ("08", "09", "13", "14", "16")
_RAVDESS = _codes("1 2 3 4 5 6 7 8", "neutral calm happiness sadness anger fear disgust surprise")
_CREMA = _codes("ANG DIS FEA HAP NEU SAD", "anger disgust fear happiness neutral sadness")


def _savee(parts: Fields) -> ParsedName:
    clip = f"{parts['speaker']}_{parts['code'].lower()}{int(parts['take']):02}"
    return ParsedName(clip, {"speaker": parts["speaker"], "emotion": _SAVEE[parts["code"]]})


def _emodb(parts: Fields) -> ParsedName:
    speaker, text, code = parts["speaker"], parts["text"].lower(), parts["code"]
    sex = "female" if speaker in _EMODB_WOMEN else "male"
    fields = {"speaker": speaker, "emotion": _EMODB[code], "sex": sex, "sentence": text}
    return ParsedName(f"{speaker}{text}{code}{parts['take'].lower()}", fields)


def _ravdess(parts: Fields) -> ParsedName:
    fields = {"speaker": parts["speaker"], "emotion": _RAVDESS[parts["code"]]}
    fields["sex"] = "male" if int(parts["speaker"]) % 2 else "female"
    fields["channel"] = "speech" if parts["channel"] == "1" else "song"
    return ParsedName(parts["clip"], fields)


def _crema(parts: Fields) -> ParsedName:
    fields = {"speaker": parts["speaker"], "emotion": _CREMA[parts["code"]]}
    return ParsedName(parts["clip"], fields | {"sentence": parts["text"]})


KNOWN_CORPORA = (
    NamingScheme(
        "SAVEE", r"(?P<speaker>DC|JE|JK|KL)[/_](?P<code>s[au]|[adfhn])(?P<take>\d\d?)", _savee
    ),
    NamingScheme(
        "EmoDB",
        r"(?P<speaker>0[389]|1[0-6])(?P<text>[ab]\d\d)(?P<code>[WLEAFTN])(?P<take>[a-z])",
        _emodb,
    ),
    NamingScheme(
        "RAVDESS",  # the first field only says whether the file has audio, video or both
        r"0[123]-(?P<clip>0(?P<channel>[12])-0(?P<code>[1-8])(?:-0[12]){3}-(?P<speaker>\d\d))",
        _ravdess,
    ),
    NamingScheme(
        "CREMA-D",
        r"(?P<clip>(?P<speaker>\d{4})_(?P<text>[A-Z]{3})_(?P<code>ANG|DIS|FEA|HAP|NEU|SAD)_[A-Z]+)",
        _crema,
    ),
)
