"""Tells users what a pass has found: status, conditions, events and metrics."""
