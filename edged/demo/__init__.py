"""`edged demo`: the real daemon on an embedded broker, fed simulated or the user's own data."""
