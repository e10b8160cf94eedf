"""A simulated PLC with its gate."""
