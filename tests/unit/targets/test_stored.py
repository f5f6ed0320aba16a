"""Values that an earlier release stored gain a target's name, and a mask of their answers."""

import numpy as np
import pytest

from paretofuse.store.migrations import migrate
from paretofuse.values import Profiles


@pytest.mark.parametrize(
    ("kind", "stored", "target"),
    [
        ("Bundle", {"detector": None}, "classes"),
        ("Bundle", {"detector": object()}, "events"),
        ("Training", {"detects_events": False}, "classes"),
        ("Training", {"detects_events": True}, "events"),
        ("Training", {"target": "events"}, "events"),
    ],
)
def test_a_stored_model_gets_its_target(kind, stored, target):
    fields = migrate(kind, stored)[1]
    assert fields["target"] == target
    assert "detects_events" not in fields


def test_stored_profiles_get_the_mask_that_new_ones_have():
    new = Profiles.of(np.array([[[0.2, 0.8], [np.nan, np.nan]]]))
    old = Profiles(**migrate("Profiles", {"proba": new.proba, "votes": new.votes})[1])
    assert old.present.tolist() == new.present.tolist() == [[True, False]]
