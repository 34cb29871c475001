"""Scoring a learner on files, through the same pipeline as the daemon."""
