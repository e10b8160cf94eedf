"""Surface inspection for wood-panel and timber lines."""

__version__ = "0.2.0"
