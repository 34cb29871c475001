"""What people can see of a model and do to it: review, corrections, snapshots and undo."""
