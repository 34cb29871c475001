"""Continual regression: a mixture density network that rehearses prototypes of its past.

Nothing is imported here: the sensor classifier borrows modules, and may have no torch.
"""
