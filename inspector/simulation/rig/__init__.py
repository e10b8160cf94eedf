"""A simulated belt and the cameras over it."""
