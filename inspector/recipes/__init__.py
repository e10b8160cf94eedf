"""The versioned folders that hold what was taught."""
