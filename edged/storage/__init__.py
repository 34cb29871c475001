"""Journals and checkpoints: what a restart, or a power cut, keeps."""
