"""Basler's cameras, through pypylon."""
