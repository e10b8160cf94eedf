"""From responses over their thresholds to defects with pixels, shapes and sizes."""
