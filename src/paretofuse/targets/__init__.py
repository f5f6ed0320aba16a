"""What is predicted, such as a class for each sample or events in time, and how it is scored.

The general code knows no particular target. Each is a package, with a module for each layer that
it extends:

- `target`: a `Target`, which stages and saved models call. `catalog.py` lists these by name.
- `settings`: a `TargetSettings`, which is its table in the experiment file. It gives the addresses
  of the modules below, so the layers that they extend never import them.
- `corpus`: a `Corpus`, which reads, checks and encodes the labels.
- `audit`: any further checks of the data.
- `report`: a `TargetReport`, which has the report's sentences and sections about the predictions.
"""
