"""Seeded boards with known defects."""
