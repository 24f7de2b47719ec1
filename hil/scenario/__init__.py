"""The scenario file: its model, and how it is found, extended and overridden."""
