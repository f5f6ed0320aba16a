import pytest

from tests.support import table_experiment


def test_a_result_cannot_be_changed_but_can_be_copied_with_changes(tmp_path, inline):
    result = inline(table_experiment(tmp_path))
    for name in "out", "uar", "predictions":
        with pytest.raises(AttributeError, match="cannot be changed"):
            setattr(result, name, None)
    told = result.updated(folder_notices=["A notice."])
    assert told.notices == [*result.notices, "A notice."]
    assert result.name in told._repr_html_()
