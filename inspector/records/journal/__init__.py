"""Every verdict of a line, in SQLite."""
