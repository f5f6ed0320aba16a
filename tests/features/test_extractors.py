"""The contract of every extractor that reads one file a sample."""

import numpy as np
import pytest

from paretofuse.errors import InputError
from paretofuse.features.catalog import EXTRACTORS, ClipSettings
from paretofuse.features.datasets import extract_file, inspect_file, stack
from tests.support import write


@pytest.fixture(params=[n for n in EXTRACTORS.names() if issubclass(EXTRACTORS[n], ClipSettings)])
def case(request, clips):
    """An extractor with its default settings, and some files that it says it can read."""
    settings = EXTRACTORS.parse({"extractor": request.param})
    paths = [str(path) for path in sorted(clips.glob("*/*")) if path.suffix in settings.suffixes]
    return settings, EXTRACTORS.build(request.param, settings.arguments()), paths[:3]


def test_clips_stack_into_a_dataset_of_the_declared_kind(case):
    settings, extractor, paths = case
    dataset = stack([extract_file(extractor, path) for path in paths], paths)
    assert dataset.present.tolist() == [True] * 3
    assert not np.array_equal(dataset.values[0], dataset.values[1])
    if settings.kind == "images":
        assert (dataset.values.ndim, dataset.values.dtype) == (4, np.uint8)
    else:
        assert dataset.values.shape == (3, len(set(dataset.names)))
        assert dataset.values.dtype == np.float32


def test_a_clips_features_do_not_depend_on_the_clips_before_it(case):
    _, extractor, paths = case
    first, *_, again = (extract_file(extractor, path) for path in (*paths, paths[0]))
    np.testing.assert_array_equal(first.values, again.values)


@pytest.mark.parametrize("look", [inspect_file, extract_file])
@pytest.mark.parametrize("content", [b"", bytes(range(256)) * 9], ids=["empty", "noise"])
def test_a_broken_file_is_named(case, tmp_path, look, content):
    path = write(tmp_path / f"broken{case[0].suffixes[0]}", content)
    with pytest.raises(InputError, match=path.name):
        look(case[1], str(path))


def test_a_file_that_changed_after_planning_is_not_cached_under_its_old_digest(case):
    _, extractor, paths = case
    with pytest.raises(InputError, match="changed while the run was under way"):
        extract_file(extractor, paths[0], digest="0" * 64)
