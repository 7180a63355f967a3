"""What runs in the Job of a backup or a restore. It has no access to Kubernetes."""
