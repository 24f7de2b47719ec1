"""Seeded changes to the sensor and command streams."""
