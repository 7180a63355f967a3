"""The reads and writes of a takeover. `controller.takeover` decides them."""
