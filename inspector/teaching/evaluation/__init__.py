"""Scores against labelled images, and their report."""
