"""From the cameras' strips to one image for each board."""
