"""Kubernetes objects as they are cached: cut down to the fields that the operator reads."""
