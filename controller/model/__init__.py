"""What every layer shares: the cluster that a manifest describes, and its vocabulary."""
