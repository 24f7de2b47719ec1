"""Trained agents: their files, their inputs, and models from elsewhere. Nothing here needs torch."""
