"""What makes the cameras take a strip, and how the triggers are numbered."""
