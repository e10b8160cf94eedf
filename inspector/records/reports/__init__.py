"""Quality over a shift or a range of dates: figures, charts and files."""
