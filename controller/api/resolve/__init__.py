"""Resolves a well-shaped manifest into the model, with every default and merge applied."""
