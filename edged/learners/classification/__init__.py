"""Classifiers of frames and of sensor rows."""
