"""Errors that a user can act on. The command line prints them without a traceback."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches

MAX_PROBLEMS_SHOWN = 100

# A user name or password in a URL. A secret may hold any character, even / and @, so it reaches to
# the last @. A path object makes s3:// into s3:/. The colon of a port or an ARN starts no secret.
_CREDENTIALS = re.compile(
    r"(s3[an]?:[/\\]+|://(?![^/\s:@]*:\d+[/\s]))(?!arn:)(?:[^/\s:@]*:(?!\s).*|[^/\s]+)@",
    re.IGNORECASE | re.DOTALL,
)


class ParetofuseError(Exception):
    """The base class of the errors that a user can act on.

    The message names the cause and what to do about it. Credentials in a URL are masked.
    """

    def __init__(self, *args: object) -> None:
        # Messages quote what the user wrote, and Prefect keeps them in its logs.
        super().__init__(*map(_without_credentials, args))


@dataclass(frozen=True)
class ClipProblem:
    """A problem that lies in a single clip, which a run may therefore do without."""

    url: str
    cause: str

    def __str__(self) -> str:
        return str(_without_credentials(f"{self.url}: {self.cause}"))


Problem = str | ClipProblem


class InputError(ParetofuseError):
    """One or more problems with the experiment file, the corpus or a model.

    Parameters
    ----------
    *problems : str or ClipProblem
        Each problem, with what to do about it.

    Examples
    --------
    >>> print(InputError("a.wav is missing.", "b.wav is empty."))
    2 problems:
    - a.wav is missing.
    - b.wav is empty.
    """

    @property
    def problems(self) -> list[str]:
        """The distinct problems, as text."""
        return list(dict.fromkeys(map(str, self.args)))

    @property
    def bad_clips(self) -> dict[str, str]:
        """The problems that lie in single clips, by URL."""
        return {
            problem.url: str(problem) for problem in self.args if isinstance(problem, ClipProblem)
        }

    def __str__(self) -> str:
        if len(problems := self.problems) == 1:
            return problems[0]
        lines = [f"{len(problems)} problems:", *(f"- {p}" for p in problems[:MAX_PROBLEMS_SHOWN])]
        if len(problems) > MAX_PROBLEMS_SHOWN:
            lines.append(f"- and {len(problems) - MAX_PROBLEMS_SHOWN} more")
        return "\n".join(lines)


class ContentError(ParetofuseError):
    """A file's content cannot be used. The caller, who knows the file's name, adds it."""


class NoTrackError(ContentError):
    """A valid media file has no track of the kind wanted, so the modality is absent."""


class WeightsError(ParetofuseError):
    """A pretrained model cannot be fetched or used here, through no fault of any clip."""


class StageError(ParetofuseError):
    """Some stages failed, although the store and the cluster work."""


class StorageError(ParetofuseError):
    """A folder or bucket cannot be read or written. This is never taken for a cache miss."""


class CannotPublishError(StorageError):
    """A store has no conditional writes, which versions need. Its URL is the argument."""

    def __str__(self) -> str:
        return (
            f"{self.args[0]} has no conditional writes, so it cannot keep versions safely. "
            "Use AWS S3, SeaweedFS, MinIO, or a disk that has hard links."
        )


class ConflictError(ParetofuseError):
    """Another writer changed a name between our reading it and our changing it."""


class DamagedArtifactError(ParetofuseError):
    """A stored artifact is gone or does not match its digest. Its key is the argument."""

    def __str__(self) -> str:
        return f"Artifact {self.args[0]} in the store is damaged."


class ServiceError(ParetofuseError):
    """The Prefect server or the Dask cluster is out of reach."""


class Problems(list[Problem]):
    """A list that collects problems, so that they can all be reported at once."""

    @contextmanager
    def gathered(self) -> Iterator[None]:
        """Catch an `InputError` in the block, and add its problems to the list."""
        try:
            yield
        except InputError as error:
            self.extend(error.args)

    def raise_any(self) -> None:
        """Raise an `InputError` with all the problems, if there are any."""
        if self:
            raise InputError(*self)


def refuse_credentials(value: object, where: str = "A URL") -> None:
    """Refuse text, alone or anywhere in lists and tables, that has a URL with a password in it."""
    if isinstance(value, Mapping):
        refuse_credentials([*value, *value.values()], where)
    elif isinstance(value, list | tuple):
        for item in value:
            refuse_credentials(item, where)
    elif _holds_credentials(value):
        raise InputError(
            f"{where} holds a user name or password, which would end up in logs. "
            "Pass credentials in the environment, such as AWS_ACCESS_KEY_ID."
        )


def _holds_credentials(value: object) -> bool:
    return isinstance(value, str) and "@" in value and bool(_CREDENTIALS.search(value))


def _without_credentials(value: object) -> object:
    return _CREDENTIALS.sub(r"\1***@", str(value)) if _holds_credentials(value) else value


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the nearest choice, or else all of them.

    >>> suggest("nsga", ["nsga2", "spea"])
    "Did you mean 'nsga2'?"
    """
    by_lower_case = {choice.lower(): choice for choice in choices}
    if near := get_close_matches(word.lower(), by_lower_case, n=1):
        return f"Did you mean {by_lower_case[near[0]]!r}?"
    return f"Choose from: {format_list(list(by_lower_case.values()), most=25)}."


def format_list(items: Sequence[object], most: int = 5) -> str:
    """The first few items as text, with a count of the rest."""
    shown = ", ".join(str(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most} more"


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, as in "1 class" or "1,200 classes"."""
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"
