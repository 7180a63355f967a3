"""Finds, from the manifest alone, why a server would not start, be killed or be out of reach."""
