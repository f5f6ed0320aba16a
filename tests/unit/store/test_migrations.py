"""A migration changes only the values that it was written for."""

import pytest

from paretofuse.store.migrations import migrate


@pytest.mark.parametrize(("name", "attribute"), [("weighted", "subsets_"), ("league", "teams_")])
def test_only_the_weighted_rules_state_is_renamed(name, attribute):
    _, fields = migrate("Fitted", {"name": name, "settings": {}, "state": {"teams_": 3}})
    assert fields["state"] == {attribute: 3}
