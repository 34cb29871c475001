"""Reading messages and files, and putting samples together with their labels."""
