"""Classifiers' predictions for samples, and for the windows that samples are cut into."""

from dataclasses import dataclass, replace

import numpy as np

from paretofuse.values.arrays import NO_LABEL, Bools, Floats, Ints, offsets_of, resampled

FLOOR = 1e-12  # without it, one classifier's zero would veto a class that all the others favour


@dataclass(frozen=True)
class Profiles:
    """The decision profiles of some samples: each classifier's class probabilities and vote.

    `present` says which predictions exist. The others are filled with NaN and NO_LABEL, so that a
    rule can also skip them with functions such as `np.nanmean`.

    Examples
    --------
    >>> profiles = Profiles.of(np.array([[[0.2, 0.8], [np.nan, np.nan]]]))
    >>> profiles.votes.tolist(), profiles.answered.tolist()
    ([[1, -1]], [True, False])
    """

    proba: Floats  # (classifiers, samples, classes)
    votes: Ints  # (classifiers, samples); not always the most probable class
    present: Bools  # (classifiers, samples)
    logs: Floats | None = None  # of `proba`, where it is known far below the floor
    windows: "Series | None" = None  # one member's answers window by window, before their mean
    decision_scores: Floats | None = None  # what the votes went by, if that was not `proba`
    unseen: Bools | None = None  # shaped as `proba`: the classes that a classifier never trained on

    @classmethod
    def of(cls, proba: Floats, logs: Floats | None = None, votes: Ints | None = None) -> "Profiles":
        """Make profiles from class probabilities.

        Parameters
        ----------
        proba : (classifiers, samples, classes), with NaN where there is no prediction.
        logs : the logarithms of `proba`, if they are known more exactly.
        votes : (classifiers, samples). By default each classifier votes for its most probable
            class.
        """
        present = ~np.isnan(proba[..., 0])
        votes = proba.argmax(axis=-1) if votes is None else votes
        return cls(proba, np.where(present, votes, NO_LABEL), present, logs)

    @classmethod
    def join(cls, parts: "list[Profiles]", axis: int = 0) -> "Profiles":
        """Concatenate classifiers (axis 0) or samples (axis 1). Only the latter keeps windows."""
        exact = any(part.logs is not None for part in parts)
        weighed = any(part.decision_scores is not None for part in parts)
        incomplete = any(part.unseen is not None for part in parts)
        windows = [part.windows for part in parts if part.windows]
        return cls(
            np.concatenate([part.proba for part in parts], axis),
            np.concatenate([part.votes for part in parts], axis),
            np.concatenate([part.present for part in parts], axis),
            np.concatenate([part.log_proba for part in parts], axis) if exact else None,
            Series.chain(windows) if axis == 1 and len(windows) == len(parts) else None,
            np.concatenate([part.decisive for part in parts], axis) if weighed else None,
            np.concatenate([part.is_unseen for part in parts], axis) if incomplete else None,
        )

    @property
    def decisive(self) -> Floats:
        """The scores that the votes are based on."""
        return self.proba if self.decision_scores is None else self.decision_scores

    @property
    def is_unseen(self) -> Bools:
        """The mask of classes that each classifier never trained on, shaped as `proba`."""
        return np.zeros(self.proba.shape, bool) if self.unseen is None else self.unseen

    @property
    def log_proba(self) -> Floats:
        """The logarithms of the probabilities, with a floor that keeps them finite."""
        return np.log(self.proba.clip(min=FLOOR)) if self.logs is None else self.logs

    @property
    def n_classes(self) -> int:
        return self.proba.shape[2]

    @property
    def answered(self) -> Bools:
        """The samples that at least one classifier has answered for."""
        return np.logical_or.reduce(self.present)

    def take(self, rows: Ints | Bools) -> "Profiles":
        """Return the profiles of these samples."""
        logs = None if self.logs is None else self.logs[:, rows]
        windows = self.windows and self.windows.take(rows)
        decision_scores = None if self.decision_scores is None else self.decision_scores[:, rows]
        unseen = None if self.unseen is None else self.unseen[:, rows]
        proba, votes, present = self.proba[:, rows], self.votes[:, rows], self.present[:, rows]
        return Profiles(proba, votes, present, logs, windows, decision_scores, unseen)

    def only(self, classifiers: Ints | Bools) -> "Profiles":
        """Return the profiles of these classifiers."""
        logs = None if self.logs is None else self.logs[classifiers]
        unseen = None if self.unseen is None else self.unseen[classifiers]
        answers = self.proba[classifiers], self.votes[classifiers], self.present[classifiers]
        return Profiles(*answers, logs, unseen=unseen)

    def without_vetoes(self) -> "Profiles":
        """Give a neutral share to a class that one classifier never saw and another did.

        Its score of 0 is ignorance, and must not outweigh the classifiers that know the class.
        """
        if self.unseen is None:
            return self
        known = (~self.unseen & self.present[..., None]).any(axis=0)
        neutral = self.unseen & known
        share = 1 / known.sum(axis=1, keepdims=True).clip(min=1)
        rest = 1 - share * neutral.sum(axis=2, keepdims=True)
        proba = np.where(neutral, share, rest * self.proba)
        logs = np.where(neutral, np.log(share), np.log(rest) + self.log_proba)
        return replace(self, proba=proba, logs=logs)

    def pooled(self) -> "Profiles":
        """Average one member's classifiers into a single one."""
        return self if len(self.proba) == 1 else Profiles.of(self.proba.mean(axis=0, keepdims=True))


@dataclass(frozen=True)
class Series:
    """The profiles of windows, sample after sample. A sample with none has one absent window."""

    profiles: Profiles
    lengths: Ints  # each sample's windows

    @classmethod
    def whole(cls, profiles: Profiles) -> "Series":
        """Treat each sample as its own single window."""
        return cls(profiles, np.ones(profiles.votes.shape[1], int))

    @classmethod
    def chain(cls, parts: "list[Series]") -> "Series":
        """Concatenate the samples of several series."""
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
        """Return the windows of these samples."""
        lengths = self.lengths[rows]
        return Series(self.profiles.take(resampled(self.starts[rows], lengths, lengths)), lengths)

    def only(self, classifiers: Ints | Bools) -> "Series":
        """Return the predictions of these classifiers."""
        return Series(self.profiles.only(classifiers), self.lengths)

    def stretched(self, lengths: Ints) -> Profiles:
        """Return the profiles with each sample resampled to this number of windows."""
        return self.profiles.take(resampled(self.starts, self.lengths, lengths))
