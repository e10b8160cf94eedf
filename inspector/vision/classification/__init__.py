"""The SVM that names a defect, and its features."""
