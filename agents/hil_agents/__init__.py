"""Agents that come with hil. They plug in by entry points, as a user's package would."""
