"""The SVM that names a defect, and its features. No files: see recipes for those."""
