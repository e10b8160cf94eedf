"""Learn a decor that has no recipe from its first boards, while the line runs."""
