"""What the planner must remember, which is stored in the cluster's status before each act."""
