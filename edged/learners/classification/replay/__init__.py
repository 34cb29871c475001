"""Sparse-mask replay training. Only the modules that compute gradients import torch."""
