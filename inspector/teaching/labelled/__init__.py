"""Labelled images, as people and labelling tools save them."""
