"""Carries out the plans of backups and restores, from a queue of their own."""
