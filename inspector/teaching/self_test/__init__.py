"""What a recipe can see: defects of known size and contrast, drawn on boards it has not learnt."""
