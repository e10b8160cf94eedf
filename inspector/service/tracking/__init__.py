"""Where the belt and each board on it are."""
