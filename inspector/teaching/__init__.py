"""Learn from good boards and from labels, and evaluate what was learnt."""
