"""Train the learned detector, on drawn defects and on labelled ones."""
