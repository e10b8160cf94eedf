"""Which recipe judges which board, and to which order the board belongs."""
