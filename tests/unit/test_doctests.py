"""The examples in the docstrings of the package's general modules."""

import doctest

import pytest

from paretofuse import components, errors
from paretofuse.discovery import patterns
from paretofuse.values import arrays, profiles


@pytest.mark.parametrize(
    "module", [components, errors, patterns, arrays, profiles], ids=lambda m: m.__name__
)
def test_the_examples_in_the_docstrings_run(module):
    failed, attempted = doctest.testmod(module)
    assert failed == 0 < attempted
