"""One contract in each file, named as in a scenario, with the metric that it judges."""
