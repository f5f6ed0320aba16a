import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from paretofuse.store import codec
from paretofuse.values import Split

leaves = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.text()
    | arrays(st.sampled_from(["f4", "f8", "i8", "u1", "?"]), array_shapes(min_side=0))
)
keys = st.text() | st.sampled_from(["array", "dict", "Split"])
trees = st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(keys, inner))


@given(trees)
def test_a_value_comes_back_as_it_was(tree):
    encoded = codec.encode(tree)
    np.testing.assert_equal(codec.decode(encoded), tree)
    assert codec.encode(codec.decode(encoded)) == encoded


def test_a_transposed_array_keeps_its_order():
    split = Split(np.arange(6).reshape(2, 3).T, np.arange(6)[::2])
    np.testing.assert_equal(vars(codec.decode(codec.encode(split))), vars(split))


def test_an_arbitrary_object_is_refused_and_not_pickled():
    with pytest.raises(TypeError, match="cannot be stored"):
        codec.encode({"model": object()})


def test_an_unlisted_type_is_never_built():
    with pytest.raises(KeyError, match="Popen"):
        codec.decode({codec.TREE: json.dumps({"Popen": [["args", "true"]]}).encode()})
