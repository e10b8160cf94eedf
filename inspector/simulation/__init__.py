"""A belt of seeded boards with known defects, shown to emulated cameras."""

from pathlib import Path

DEMO_MODEL = Path(__file__).with_name("demo.model")  # made by tools/demo_model.py
