"""Gathers what is known of a cluster: its manifest, its objects and its nodes' replies."""
