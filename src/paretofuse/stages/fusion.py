"""The stage that fuses a fold's members."""

from typing import Any

from paretofuse.errors import InputError
from paretofuse.fusion.catalog import RULES
from paretofuse.values import Fitted, Fold, Profiles, Tested


def fuse(
    fold: Fold,
    members: list[Tested],
    out_of_fold: list[Profiles],
    rule: str,
    arguments: dict[str, Any],
) -> Tested:
    """`out_of_fold` is empty for a rule that needs no training."""
    fuser = RULES.build(rule, arguments)
    if out_of_fold:
        profiles = Profiles.join(out_of_fold)
        answered = profiles.answered
        if not answered.any():
            raise InputError("no held-out sample has a member's modalities. Add some that do.")
        rows = fold.held_out[answered]
        groups = None if fold.groups is None else fold.groups[rows]
        fuser.fit(profiles.take(answered), fold.labels[rows], groups)
    fused = fuser.fuse(Profiles.join([member.test for member in members]))
    return Tested(Fitted.of(rule, arguments, fuser), fused)
