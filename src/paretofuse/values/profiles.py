"""What classifiers say about samples, and about the windows that samples are cut into."""

from dataclasses import dataclass

import numpy as np

from paretofuse.values.arrays import NO_LABEL, Bools, Floats, Ints, offsets_of, resampled

FLOOR = 1e-12  # without it, one classifier's zero would veto a class that all the others favour


@dataclass(frozen=True)
class Profiles:
    """What some classifiers say about some samples. NaN and NO_LABEL mark an absent input."""

    proba: Floats  # (classifiers, samples, classes)
    votes: Ints  # (classifiers, samples); not always the most probable class
    logs: Floats | None = None  # of `proba`, where it is known far below the floor
    windows: "Series | None" = None  # one member's answers window by window, before their mean

    @classmethod
    def of(cls, proba: Floats, logs: Floats | None = None) -> "Profiles":
        return cls(proba, np.where(np.isnan(proba[..., 0]), NO_LABEL, proba.argmax(axis=-1)), logs)

    @classmethod
    def join(cls, parts: "list[Profiles]", axis: int = 0) -> "Profiles":
        """More classifiers (axis 0), or more samples (axis 1). Only the latter keeps windows."""
        exact = any(part.logs is not None for part in parts)
        windows = [part.windows for part in parts if part.windows]
        return cls(
            np.concatenate([part.proba for part in parts], axis),
            np.concatenate([part.votes for part in parts], axis),
            np.concatenate([part.log_proba for part in parts], axis) if exact else None,
            Series.chain(windows) if axis == 1 and len(windows) == len(parts) else None,
        )

    @property
    def log_proba(self) -> Floats:
        return np.log(self.proba.clip(min=FLOOR)) if self.logs is None else self.logs

    @property
    def n_classes(self) -> int:
        return self.proba.shape[2]

    @property
    def present(self) -> Bools:
        return self.votes != NO_LABEL

    @property
    def answered(self) -> Bools:
        """The samples that at least one classifier has answered for."""
        return np.logical_or.reduce(self.present)

    def take(self, rows: Ints | Bools) -> "Profiles":
        logs = None if self.logs is None else self.logs[:, rows]
        windows = self.windows and self.windows.take(rows)
        return Profiles(self.proba[:, rows], self.votes[:, rows], logs, windows)

    def only(self, classifiers: Ints | Bools) -> "Profiles":
        logs = None if self.logs is None else self.logs[classifiers]
        return Profiles(self.proba[classifiers], self.votes[classifiers], logs)

    def pooled(self) -> "Profiles":
        """One member's classifiers as a single one, by their mean."""
        return self if len(self.proba) == 1 else Profiles.of(self.proba.mean(axis=0, keepdims=True))


@dataclass(frozen=True)
class Series:
    """Profiles of windows, each sample's in turn. A sample with no window has a silent one."""

    profiles: Profiles
    lengths: Ints  # each sample's windows

    @classmethod
    def whole(cls, profiles: Profiles) -> "Series":
        """Each sample as its own single window."""
        return cls(profiles, np.ones(profiles.votes.shape[1], int))

    @classmethod
    def chain(cls, parts: "list[Series]") -> "Series":
        profiles = Profiles.join([part.profiles for part in parts], axis=1)
        return cls(profiles, np.concatenate([part.lengths for part in parts]))

    @property
    def starts(self) -> Ints:
        return offsets_of(self.lengths)[:-1]

    @property
    def owners(self) -> Ints:
        """Each window's sample."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def take(self, rows: Ints | Bools) -> "Series":
        lengths = self.lengths[rows]
        return Series(self.profiles.take(resampled(self.starts[rows], lengths, lengths)), lengths)

    def only(self, classifiers: Ints | Bools) -> "Series":
        return Series(self.profiles.only(classifiers), self.lengths)

    def stretched(self, lengths: Ints) -> Profiles:
        return self.profiles.take(resampled(self.starts, self.lengths, lengths))
