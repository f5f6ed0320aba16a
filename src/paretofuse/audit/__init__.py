"""The audit of a corpus: what every run refuses, and what `check` also warns of."""
