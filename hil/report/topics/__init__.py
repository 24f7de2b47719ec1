"""One topic in each file: what a search or a training found, as a `Section`."""
