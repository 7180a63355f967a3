"""Pure decisions: from a picture of a cluster to the next step. The guard judges each risky one."""
