"""Plans backups and restores. Like a cluster's plan, each is a pure function of what is observed.

A run is recorded in status before its Job is created, under a name that follows from the record. So
the operator may die after any write, and no run is doubled or forgotten.
"""
