"""Published models and datasets: publishing, lineage, scoring on new data, and promotion.

`store.registry` keeps the versions and their aliases. This package knows what they hold.
"""
