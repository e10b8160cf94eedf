"""Cameras, triggers and the stitching of their frames into boards."""
