"""Jobs: a script, and the spec that gives it parameters, inputs, outputs and a sweep."""
