"""Inferring how a folder's files are named, or else suggesting a pattern to the user.

This includes the checks for one person under several names, who would be in both training and
testing.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from paretofuse.discovery.draft import NO_GROUP, InitOptions
from paretofuse.discovery.listing import File
from paretofuse.discovery.patterns import KNOWN_CORPORA, NamingScheme, from_pattern
from paretofuse.errors import InputError, format_list
from paretofuse.inputs.corpus import MIN_GROUPS, SPLIT_NAMES

EMOTION = re.compile(
    r"ang(er|ry)?|bored(om)?|calm|contempt|dis(gust(ed)?)?|fear?(ful)?|hap(py|piness)?|joy"
    r"|neu(tral)?|sad(ness)?|sur(prised?)?",
    re.I,
)
_SPEAKER = re.compile(
    r"(speaker|spk|actor|subject|sub|participant|patient|person|animal)[\W_]*\d+", re.I
)
_SEPARATOR = re.compile(r"([-_ .]+)")
MAX_LIKELY_CLASSES = 20
MAX_FILES_OF_A_TYPO = 2
TYPO_RATIO = 5  # the name that was meant has at least this many times as many files


class Sample(NamedTuple):
    """A file with the speaker and label that its name gives."""

    path: str
    speaker: str
    label: str


def contains_label(names: Collection[str], labels: Collection[str]) -> bool:
    """Return whether most of these names contain a class's name, as OAF_angry does."""
    words = [label.casefold() for label in labels if len(label) > 2 and label.isalpha()]
    return 2 * sum(any(word in name.casefold() for word in words) for name in names) > len(names)


def misspelt_speakers(samples: list[Sample]) -> Iterator[str]:
    """Yield a message for each speaker with very few files whose name is close to a common one."""
    counts = Counter(sample.speaker for sample in samples)
    meant = {}
    for name in sorted(name for name in counts if counts[name] <= MAX_FILES_OF_A_TYPO):
        # Numbered names are close to each other by design.
        frequent = (other for other in counts if counts[other] >= TYPO_RATIO * counts[name])
        common = [other for other in frequent if _digits(other) == _digits(name)]
        if close := get_close_matches(name, common, n=1, cutoff=0.75):
            meant[name] = close[0]
    people = sorted(counts.keys() - meant.keys())
    for name, other in meant.items():
        paths = [sample.path for sample in samples if sample.speaker == name]
        yield (
            f"The speaker {name!r} is only in {format_list(paths)}, and looks like a slip for "
            f"{other!r}. That leaves {len(people)} speakers: {format_list(people)}. "
            "Rename the file, or take the speaker from a folder's name."
        )


def speakers_named_by_class(samples: list[Sample]) -> Iterator[str]:
    """Yield a message if the speakers' names contain the label, which splits each person up."""
    pairs = {(sample.speaker, sample.label) for sample in samples}
    names = defaultdict(set)  # the speakers' names, by what remains of them without the label
    for speaker, label in pairs:
        if label.isalpha() and (rest := re.sub(re.escape(label), "", speaker, flags=re.I)):
            names[rest.strip("-_ .")].add(speaker)
    people = {rest: spellings for rest, spellings in names.items() if len(spellings) > 1}
    if 2 * sum(map(len, people.values())) <= len({speaker for speaker, _ in pairs}):
        return
    if all(_is_numbered_within_class(speaker, label) for speaker, label in pairs):
        return
    example = max(sorted(map(sorted, people.values())), key=len)
    yield (
        f"The speakers' names hold the label, so {format_list(example)} would count as different "
        f"people. Without it there are {len(people)} speakers: {format_list(sorted(people))}. "
        "Leave the label out of {speaker} in --pattern."
    )


def _is_numbered_within_class(speaker: str, label: str) -> bool:
    """Tell control_01 and patient_01, who are two people, from angry_01 and sad_01, who are one."""
    numbered = re.fullmatch(rf"{re.escape(label)}[-_ .]*[a-z]*\d+", speaker, re.I)
    return bool(numbered) and not EMOTION.fullmatch(label)


def _digits(name: str) -> list[str]:
    return re.findall(r"\d+", name)


def choose_scheme(recordings: list[File], options: InitOptions) -> NamingScheme:
    """Return the scheme of the user's pattern, a known corpus or the folders, in that order."""
    if options.pattern:
        scheme = from_pattern(options.pattern)
        if not any(scheme.parse(file.stem) for file in recordings):
            raise InputError(f"No name fits {scheme.title}.{pattern_advice(recordings, options)}")
        return scheme
    for scheme in KNOWN_CORPORA:
        if 2 * sum(scheme.parse(file.stem) is not None for file in recordings) > len(recordings):
            return scheme
    if pattern := _pattern_from_folders(recordings, options):
        return from_pattern(pattern)
    known = format_list([scheme.title for scheme in KNOWN_CORPORA])
    raise InputError(
        f"The names in {options.corpus} follow no corpus that paretofuse knows ({known})."
        f"{pattern_advice(recordings, options)}"
    )


def pattern_advice(recordings: list[File], options: InitOptions) -> str:
    """Return a message that shows some names, guesses at their parts and suggests a command."""
    spread = recordings[:: max(1, len(recordings) // 3)][:3]
    template, parts = _parts(recordings)
    roles = _guess_roles(parts)
    lines = [" They look like:", *(f"  {file.path}" for file in spread)]
    if "label" not in roles or "speaker" not in roles:
        pattern = "{label}/{speaker}_*" if "/" in template else "{speaker}-{take}-{label}"
        return "\n".join(lines) + (
            "\nIf they say who and what each clip is, adapt this pattern, in which {speaker:2} "
            f"would take two characters:{options.command(pattern=pattern)}\n"
            "Or list them in a manifest, and give `init` that."
        )
    lines.append("This is a guess at their parts:")
    for role, values in zip(_braced(roles), parts, strict=True):
        lines.append(f"  {role:10} {len(values)} different: {format_list(values, most=6)}")
    lines += _speaker_typos(recordings, template, parts, roles)
    lines.append("Make sure that {speaker} and {label} are in the right places, then run:")
    return "\n".join(lines) + options.command(pattern=template.format(*_braced(roles)))


def _speaker_typos(
    recordings: list[File], template: str, parts: list[list[str]], roles: list[str]
) -> Iterator[str]:
    """Name the files that misspell the speaker, in any part that holds the speakers' names."""
    speakers = set(parts[roles.index("speaker")])
    for place in (place for place, values in enumerate(parts) if speakers <= set(values)):
        fields = ["{speaker}" if other == place else "*" for other in range(len(parts))]
        scheme = from_pattern(template.format(*fields))
        parsed = ((file.path, scheme.parse(file.stem)) for file in recordings)
        samples = [Sample(path, name.fields["speaker"], "") for path, name in parsed if name]
        yield from misspelt_speakers(samples)


def _pattern_from_folders(recordings: list[File], options: InitOptions) -> str | None:
    """Return a pattern if the folders alone give the label and, recognisably, the speaker."""
    levels = _levels(recordings)
    roles = [_role_by_words(values) if len(values) > 1 else "*" for values in levels]
    named = [_role_by_words(values) for values in _parts(recordings)[1] if len(values) > 1]
    if roles.count(None) == 1 and "label" not in named:
        roles[roles.index(None)] = "label"
    if roles.count("label") != 1 or roles.count("speaker") > 1 or None in roles:
        return None
    if "speaker" not in roles and (options.group or "").lower() != NO_GROUP:
        classes = format_list(levels[roles.index("label")], most=8)
        raise InputError(
            f"{options.corpus} seems to have a folder for each class ({classes}), but "
            f"{no_speakers_message(options)}\n"
            f"Or perhaps the paths name them.{pattern_advice(recordings, options)}"
        )
    return "/".join([*_braced([role or "*" for role in roles]), "*"])


def no_speakers_message(options: InitOptions) -> str:
    """Return the message that explains why speakers are needed, and how to go without them."""
    return (
        "nothing says who is in each clip. A model that is tested on people it was trained on "
        "scores higher than it will on anybody new. If each clip has a source of its own, or "
        f"you accept a speaker-dependent score, run:{options.command(group=NO_GROUP)}"
    )


def _levels(recordings: list[File]) -> list[list[str]]:
    """Return the folder names at each level, from the first level at which they differ.

    Only the files of the commonest kind and depth count.
    """
    (usual, _), *_ = Counter((file.kind, len(file.folders)) for file in recordings).most_common(1)
    paths = [file.folders for file in recordings if (file.kind, len(file.folders)) == usual]
    levels = [sorted(set(names)) for names in zip(*paths, strict=True)]
    first = next((place for place, names in enumerate(levels) if len(names) > 1), len(levels))
    return levels[first:]


def _parts(recordings: list[File]) -> tuple[str, list[list[str]]]:
    """Return the commonest shape of a path as a format string, and the values of each part."""
    shapes = [_SEPARATOR.split(file.name) for file in recordings]
    (marks, _), *_ = Counter(tuple(shape[1::2]) for shape in shapes).most_common(1)
    rows = [shape[::2] for shape in shapes if tuple(shape[1::2]) == marks]
    template, parts = "", list[list[str]]()
    for names in _levels(recordings):
        shape, folder_parts = _folder_parts(names)
        template, parts = f"{template}{shape}/", parts + folder_parts
    return template + "{}".join(["", *marks, ""]), parts + _columns(rows)


def _folder_parts(names: list[str]) -> tuple[str, list[list[str]]]:
    """Split folder names such as OAF_angry in two, if each half recurs with other halves."""
    shapes = [_SEPARATOR.split(name, maxsplit=1) for name in names]
    if all(len(shape) == 3 for shape in shapes):
        heads, marks, tails = _columns(shapes)
        if len(marks) == 1 and len(heads) < len(names) and len(tails) < len(names):
            return f"{{}}{marks[0]}{{}}", [heads, tails]
    return "{}", [names]


def _columns(rows: list[list[str]]) -> list[list[str]]:
    return [sorted(set(column)) for column in zip(*rows, strict=True)]


def _role_by_words(values: Sequence[str]) -> str | None:
    if all(value.lower() in SPLIT_NAMES for value in values):
        return "split"
    if all(map(_SPEAKER.fullmatch, values)):
        return "speaker"
    return "label" if 2 * sum(bool(EMOTION.fullmatch(v)) for v in values) > len(values) else None


def _guess_roles(parts: list[list[str]]) -> list[str]:
    """Guess each part's role from its words, or else from its position and number of values.

    The guess is only ever suggested to the user.
    """
    places: dict[str, int] = {}
    # A field holds no separator, so only a wildcard fits a part such as pleasant_surprise.
    has_separator = [any(map(_SEPARATOR.search, values)) for values in parts]
    for place in sorted(range(len(parts)), key=lambda p: (has_separator[p], len(parts[p]))):
        if len(parts[place]) > 1 and (role := _role_by_words(parts[place])):
            places.setdefault(role, place)

    def free(fewest: int, most: float) -> list[int]:
        counts = enumerate(map(len, parts))
        return [p for p, n in counts if fewest <= n <= most and p not in places.values()]

    few = free(2, MAX_LIKELY_CLASSES)
    in_words = [place for place in few if all(map(str.isalpha, parts[place]))]
    if candidates := sorted(in_words, key=lambda place: len(parts[place])) or few[::-1]:
        places.setdefault("label", candidates[0])
    labels = parts[places["label"]] if "label" in places else []
    for place in free(2, float("inf")):
        if _could_be_speakers(parts[place]) and not contains_label(parts[place], labels):
            places.setdefault("speaker", place)
    roles = {place: role for role, place in places.items()}
    unnamed = [
        "*" if is_split else f"part{number}" for number, is_split in enumerate(has_separator, 1)
    ]
    return [roles.get(place, name) for place, name in enumerate(unnamed)]


def _could_be_speakers(values: list[str]) -> bool:
    """Return whether values could be speakers. Two numbers or letters are rather takes or sexes."""
    are_words = all(len(v) > 1 and v.isalpha() and "male" not in v.lower() for v in values)
    return len(values) >= MIN_GROUPS or are_words


def _braced(roles: list[str]) -> list[str]:
    return [role if role == "*" else f"{{{role}}}" for role in roles]
