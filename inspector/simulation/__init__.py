"""A belt of seeded boards with known defects, shown to emulated cameras."""
