"""Readiness, alarms, metrics and the checks before a start."""
