"""What is observed of a cluster, and what follows from that alone."""
