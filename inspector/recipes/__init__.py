"""Teaching, and the versioned folders that hold what was taught."""
