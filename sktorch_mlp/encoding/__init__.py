"""Users' columns and targets to and from the numbers that a network sees."""
