"""Metrics, statistics and contracts."""
