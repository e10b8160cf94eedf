"""Where the board is in the image, and where its print is on the board."""
