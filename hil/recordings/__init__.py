"""Bags and MCAP: read, write, normalise, fit, map."""
