"""Leaving out the samples whose files cannot be used, up to a limit."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from paretofuse.errors import InputError

UNATTENDED_MAX_BAD = 0.05


@dataclass(frozen=True)
class BadClips:
    """The files that a run has found it cannot use, and the share of samples that it may lose."""

    max_share: float = 0
    problems: dict[str, str] = field(default_factory=dict)  # by URL

    def new_in(self, error: InputError) -> dict[str, str]:
        """Return the error's bad clips that are not known yet, if any may be left out."""
        clips = error.bad_clips.items() if self.max_share else ()
        return {url: problem for url, problem in clips if url not in self.problems}

    def among(self, listed: Iterable[tuple[str, str | None]], n_samples: int) -> dict[str, str]:
        """Return the problem of each sample with a bad file, given pairs of id and URL.

        Raise InputError if that is more of the `n_samples` than may be left out.
        """
        found = {name: self.problems[url] for name, url in listed if url in self.problems}
        if len(found) > self.max_share * n_samples:
            raise InputError(
                f"{len(found)} of {n_samples} samples have a bad file, and only "
                f"{100 * self.max_share:g}% may be left out. Mend them, or raise --max-bad.",
                *found.values(),
            )
        return found
