"""The two ways of setting each channel's threshold: taught and untaught."""
