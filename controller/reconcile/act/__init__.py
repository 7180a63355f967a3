"""Carries a plan out, by writes to Kubernetes and commands to the nodes."""
