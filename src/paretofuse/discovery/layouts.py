"""Working out how a folder is arranged, or else which pattern to offer."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from paretofuse.discovery.draft import NO_GROUP, Wishes
from paretofuse.discovery.listing import File
from paretofuse.discovery.patterns import KNOWN, Naming, from_pattern
from paretofuse.errors import InputError, some
from paretofuse.inputs.corpus import FEWEST_GROUPS, SPLIT_NAMES

EMOTION = re.compile(
    r"ang(er|ry)?|bored(om)?|calm|contempt|dis(gust(ed)?)?|fear?(ful)?|hap(py|piness)?|joy"
    r"|neu(tral)?|sad(ness)?|sur(prised?)?",
    re.I,
)
MOST_FILES_OF_A_TYPO = 2
TYPO_RATIO = 5  # the name that was meant has at least this many times as many files


class Sample(NamedTuple):
    path: str
    speaker: str
    label: str


def contains_label(names: Collection[str], labels: Collection[str]) -> bool:
    """Whether most of these names hold a class's name, as OAF_angry does."""
    words = [label.casefold() for label in labels if len(label) > 2 and label.isalpha()]
    return 2 * sum(any(word in name.casefold() for word in words) for name in names) > len(names)


def speaker_problems(samples: list[Sample]) -> Iterator[str]:
    """One person under several names would be in both training and testing."""
    yield from _one_name_for_each_class(samples)
    yield from misspelt_speakers(samples)


def misspelt_speakers(samples: list[Sample]) -> Iterator[str]:
    """Describe each name with next to no files that is nearly a common name."""
    counts = Counter(sample.speaker for sample in samples)
    meant = {}
    for name in sorted(name for name in counts if counts[name] <= MOST_FILES_OF_A_TYPO):
        # Numbered names are close to each other by design.
        common = [
            other
            for other, count in counts.items()
            if count >= TYPO_RATIO * counts[name] and _digits(other) == _digits(name)
        ]
        if close := get_close_matches(name, common, n=1, cutoff=0.75):
            meant[name] = close[0]
    people = sorted(counts.keys() - meant.keys())
    for name, other in meant.items():
        paths = [sample.path for sample in samples if sample.speaker == name]
        yield (
            f"The speaker {name!r} is only in {some(paths)}, and looks like a slip for {other!r}. "
            f"That leaves {len(people)} speakers: {some(people)}. "
            "Rename the file, or take the speaker from a folder's name."
        )


def _one_name_for_each_class(samples: list[Sample]) -> Iterator[str]:
    pairs = {(sample.speaker, sample.label) for sample in samples}
    names = defaultdict(set)  # by what is left without the label
    for speaker, label in pairs:
        if label.isalpha() and (rest := re.sub(re.escape(label), "", speaker, flags=re.I)):
            names[rest.strip("-_ .")].add(speaker)
    people = {rest: own for rest, own in names.items() if len(own) > 1}
    if 2 * sum(map(len, people.values())) <= len({speaker for speaker, _ in pairs}):
        return
    if all(_is_numbered_within_class(speaker, label) for speaker, label in pairs):
        return
    example = max(sorted(map(sorted, people.values())), key=len)
    yield (
        f"The speakers' names hold the label, so {some(example)} would count as different people. "
        f"Without it there are {len(people)} speakers: {some(sorted(people))}. "
        "Leave the label out of {speaker} in --pattern."
    )


def _is_numbered_within_class(speaker: str, label: str) -> bool:
    """control_01 and patient_01 are two people, but angry_01 and sad_01 are one."""
    numbered = re.fullmatch(rf"{re.escape(label)}[-_ .]*[a-z]*\d+", speaker, re.I)
    return bool(numbered) and not EMOTION.fullmatch(label)


def _digits(name: str) -> list[str]:
    return re.findall(r"\d+", name)


MOST_CLASSES_OFFERED = 20
_SPEAKER = re.compile(
    r"(speaker|spk|actor|subject|sub|participant|patient|person|animal)[\W_]*\d+", re.I
)
_SEPARATOR = re.compile(r"([-_ .]+)")


def choose_naming(recordings: list[File], wishes: Wishes) -> Naming:
    if wishes.pattern:
        naming = from_pattern(wishes.pattern)
        if not any(naming.read(file.stem) for file in recordings):
            raise InputError(f"No name fits {naming.title}.{advice(recordings, wishes)}")
        return naming
    for naming in KNOWN:
        if 2 * sum(naming.read(file.stem) is not None for file in recordings) > len(recordings):
            return naming
    if pattern := _by_folders(recordings, wishes):
        return from_pattern(pattern)
    known = some([naming.title for naming in KNOWN])
    raise InputError(
        f"The names in {wishes.corpus} follow no corpus that paretofuse knows ({known})."
        f"{advice(recordings, wishes)}"
    )


def advice(recordings: list[File], wishes: Wishes) -> str:
    """Some of the names, what their parts hold, and a command to start from."""
    spread = recordings[:: max(1, len(recordings) // 3)][:3]
    template, parts = _parts(recordings)
    roles = _guess_roles(parts)
    lines = [" They look like:", *(f"  {file.path}" for file in spread)]
    if "label" not in roles or "speaker" not in roles:
        pattern = "{label}/{speaker}_*" if "/" in template else "{speaker}-{take}-{label}"
        return "\n".join(lines) + (
            "\nIf they say who and what each clip is, adapt this pattern, in which {speaker:2} "
            f"would take two characters:{wishes.command(pattern=pattern)}\n"
            "Or list them in a manifest, and give `init` that."
        )
    lines.append("This is a guess at their parts:")
    for role, values in zip(_braced(roles), parts, strict=True):
        lines.append(f"  {role:10} {len(values)} different: {some(values, most=6)}")
    lines += _slips(recordings, template, parts, roles)
    lines.append("Make sure that {speaker} and {label} are in the right places, then run:")
    return "\n".join(lines) + wishes.command(pattern=template.format(*_braced(roles)))


def _slips(
    recordings: list[File], template: str, parts: list[list[str]], roles: list[str]
) -> Iterator[str]:
    """Name the files that misspell the speaker, in any part that holds the speakers' names."""
    speakers = set(parts[roles.index("speaker")])
    for place in (place for place, values in enumerate(parts) if speakers <= set(values)):
        fields = ["{speaker}" if each == place else "*" for each in range(len(parts))]
        naming = from_pattern(template.format(*fields))
        readings = ((file.path, naming.read(file.stem)) for file in recordings)
        yield from misspelt_speakers(
            [Sample(path, each.fields["speaker"], "") for path, each in readings if each]
        )


def _by_folders(recordings: list[File], wishes: Wishes) -> str | None:
    """A pattern, if the folders say all that is needed. A speaker's folder must be named as one."""
    levels = _levels(recordings)
    roles = [_role_by_words(values) if len(values) > 1 else "*" for values in levels]
    named = [_role_by_words(values) for values in _parts(recordings)[1] if len(values) > 1]
    if roles.count(None) == 1 and "label" not in named:
        roles[roles.index(None)] = "label"
    if roles.count("label") != 1 or roles.count("speaker") > 1 or None in roles:
        return None
    if "speaker" not in roles and (wishes.group or "").lower() != NO_GROUP:
        classes = some(levels[roles.index("label")], most=8)
        raise InputError(
            f"{wishes.corpus} seems to have a folder for each class ({classes}), but "
            f"{no_speakers(wishes)}\nOr perhaps the paths name them.{advice(recordings, wishes)}"
        )
    return "/".join([*_braced([role or "*" for role in roles]), "*"])


def no_speakers(wishes: Wishes) -> str:
    return (
        "nothing says who is in each clip. A model that is tested on people it was trained on "
        "scores higher than it will on anybody new. If each clip has a source of its own, or "
        f"you accept a speaker-dependent score, run:{wishes.command(group=NO_GROUP)}"
    )


def _levels(recordings: list[File]) -> list[list[str]]:
    """The folder names at each level, of the commonest kind and depth, from where they differ."""
    (usual, _), *_ = Counter((file.kind, len(file.folders)) for file in recordings).most_common(1)
    paths = [file.folders for file in recordings if (file.kind, len(file.folders)) == usual]
    levels = [sorted(set(names)) for names in zip(*paths, strict=True)]
    first = next((place for place, names in enumerate(levels) if len(names) > 1), len(levels))
    return levels[first:]


def _parts(recordings: list[File]) -> tuple[str, list[list[str]]]:
    """The commonest shape of a path as a format string, and the values of each of its parts."""
    shapes = [_SEPARATOR.split(file.name) for file in recordings]
    (marks, _), *_ = Counter(tuple(shape[1::2]) for shape in shapes).most_common(1)
    rows = [shape[::2] for shape in shapes if tuple(shape[1::2]) == marks]
    template, parts = "", list[list[str]]()
    for names in _levels(recordings):
        shape, own = _folder_parts(names)
        template, parts = f"{template}{shape}/", parts + own
    return template + "{}".join(["", *marks, ""]), parts + _columns(rows)


def _folder_parts(names: list[str]) -> tuple[str, list[list[str]]]:
    """Folders such as OAF_angry say two things, if each half comes again with other halves."""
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
    """Only ever offered to the user: by words if possible, and else by counts and places."""
    places: dict[str, int] = {}
    # A field holds no separator, so only a wildcard fits a part such as pleasant_surprise.
    has_separator = [any(map(_SEPARATOR.search, values)) for values in parts]
    for place in sorted(range(len(parts)), key=lambda p: (has_separator[p], len(parts[p]))):
        if len(parts[place]) > 1 and (role := _role_by_words(parts[place])):
            places.setdefault(role, place)

    def free(fewest: int, most: float) -> list[int]:
        counts = enumerate(map(len, parts))
        return [p for p, n in counts if fewest <= n <= most and p not in places.values()]

    few = free(2, MOST_CLASSES_OFFERED)
    in_words = [place for place in few if all(map(str.isalpha, parts[place]))]
    if options := sorted(in_words, key=lambda place: len(parts[place])) or few[::-1]:
        places.setdefault("label", options[0])
    labels = parts[places["label"]] if "label" in places else []
    for place in free(2, float("inf")):
        if _could_be_speakers(parts[place]) and not contains_label(parts[place], labels):
            places.setdefault("speaker", place)
    roles = {place: role for role, place in places.items()}
    unnamed = ["*" if own else f"part{number}" for number, own in enumerate(has_separator, 1)]
    return [roles.get(place, name) for place, name in enumerate(unnamed)]


def _could_be_speakers(values: list[str]) -> bool:
    """Two words may be two people, where two numbers or letters are rather takes or sexes."""
    are_words = all(len(v) > 1 and v.isalpha() and "male" not in v.lower() for v in values)
    return len(values) >= FEWEST_GROUPS or are_words


def _braced(roles: list[str]) -> list[str]:
    return [role if role == "*" else f"{{{role}}}" for role in roles]
