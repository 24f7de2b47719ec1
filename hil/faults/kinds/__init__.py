"""One fault in each file, named as in a scenario."""
