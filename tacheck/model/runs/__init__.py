"""From the path that an engine found to a run that the interpreter has replayed."""
