"""Train the classifier that names defects."""
