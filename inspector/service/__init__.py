"""The service: supervision, scoring against a deadline, publication."""
