"""Commands to running servers that cost no record."""
