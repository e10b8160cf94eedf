"""Flat field and geometry of the cameras: how they are measured, stored and undone."""
