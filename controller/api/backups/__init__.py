"""From the backup kinds of either API group to routines and restores."""
