"""The examples in the docstrings of the package's general modules."""

import doctest

import pytest

from paretofuse import components, errors
from paretofuse.discovery import patterns
from paretofuse.features import base as extractors
from paretofuse.fusion import base as rules
from paretofuse.learners import base as learners
from paretofuse.values import arrays, profiles

MODULES = [components, errors, patterns, arrays, profiles, extractors, learners, rules]


@pytest.mark.parametrize("module", MODULES, ids=lambda m: m.__name__)
def test_the_examples_in_the_docstrings_run(module):
    failed, attempted = doctest.testmod(module)
    assert failed == 0 < attempted
