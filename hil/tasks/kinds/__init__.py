"""One task in each file, named as `kind` is in a scenario."""
