"""What a line keeps: its journal, images, corrections and reports."""
