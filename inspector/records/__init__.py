"""What a line keeps: the journal of verdicts."""
