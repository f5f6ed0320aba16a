"""Reading and checking all of an experiment's files, so that planning needs no I/O."""
