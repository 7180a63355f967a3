"""Users and roles on a secured cluster."""
