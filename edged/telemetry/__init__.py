"""Measurements of the device and of each model's quality."""
