"""The loop, and the agents that it drives."""
