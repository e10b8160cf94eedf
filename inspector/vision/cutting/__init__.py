"""Which pieces to cut from a board, and what they yield."""
