"""Settings, described once. Nothing here imports numpy or torch, so `edged check` is quick."""
