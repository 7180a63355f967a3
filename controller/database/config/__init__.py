"""The server's config: how a user's is checked, rendered and changed on a running node."""
