"""One model's way from a message to an answer. The daemon and `edged evaluate` both drive it."""
