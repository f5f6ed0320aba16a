"""From an experiment file to a plan of stages with content keys."""
