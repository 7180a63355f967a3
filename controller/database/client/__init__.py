"""The info protocol: asking nodes for their state, and giving them commands."""
