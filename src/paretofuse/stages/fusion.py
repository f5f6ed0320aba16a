"""Fusing a fold's members."""

from typing import Any

import numpy as np

from paretofuse.errors import InputError
from paretofuse.evaluation.folds import partition
from paretofuse.fusion.catalog import RULES
from paretofuse.values import Fitted, Fold, Ints, Profiles, Tested

DEV_PARTS = 3


def fuse(
    fold: Fold,
    members: list[Tested],
    out_of_fold: list[Profiles],
    rule: str,
    arguments: dict[str, Any],
) -> Tested:
    """`out_of_fold` may be empty for a rule that needs no training."""
    fuser = RULES.build(rule, arguments)
    if RULES[rule].trained:
        _train(fuser, fold, Profiles.join(out_of_fold), fold.held_out)
    fused = fuser.fuse(Profiles.join([member.test for member in members]))
    return Tested(Fitted.of(rule, arguments, fuser), fused)


def cross_fitted_votes(
    fold: Fold, out_of_fold: list[Profiles], rule: str, arguments: dict[str, Any]
) -> Ints:
    """The fused decision for each held-out row, by a fuser that was not trained on its group.

    Scored on the profiles that trained it, a trained rule would beat every fixed one.
    """
    profiles, rows = Profiles.join(out_of_fold), fold.held_out
    if not RULES[rule].trained:
        return RULES.build(rule, arguments).fuse(profiles).votes[0]
    parts, votes = _parts(fold), np.empty(len(rows), int)
    for part in np.unique(parts):
        fuser, own = RULES.build(rule, arguments), parts == part
        _train(fuser, fold, profiles.take(~own), rows[~own])
        votes[own] = fuser.fuse(profiles.take(own)).votes[0]
    return votes


def _parts(fold: Fold) -> Ints:
    """Each held-out row's inner split. An official dev set is one split, so it is divided."""
    if len(fold.inner) > 1:
        return np.repeat(range(len(fold.inner)), [len(split.test) for split in fold.inner])
    groups = None if fold.groups is None else fold.groups[fold.held_out]
    several = groups is not None and len(np.unique(groups)) > 1
    return partition(fold.labels[fold.held_out], groups if several else None, DEV_PARTS)


def _train(fuser: Any, fold: Fold, profiles: Profiles, rows: Ints) -> None:
    if not profiles.answered.any():
        raise InputError("no held-out sample has a member's modalities. Add some that do.")
    rows = rows[profiles.answered]
    groups = None if fold.groups is None else fold.groups[rows]
    fuser.fit(profiles.take(profiles.answered), fold.labels[rows], groups)
