"""The HTTP listener and the teaching page. It knows nothing of models."""
