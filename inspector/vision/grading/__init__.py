"""The rules, and the grade that they give."""
