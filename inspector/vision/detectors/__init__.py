"""Each detector turns a surface into maps of how much each place looks like a defect."""
