"""A callback for each analysis, in a module of its name, and those that log and save a run."""
