"""Surface inspection for wood-panel and timber lines."""

__version__ = "0.1.0"
