"""The running service: a worker for each model, requests, and health."""
