"""Building a rule by its name, for the fusion tests."""

from paretofuse.fusion.catalog import RULES


def build(name, **settings):
    return RULES.parse({"rule": name, **settings}).build()
