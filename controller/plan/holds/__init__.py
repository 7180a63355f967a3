"""How a hold names its cause and its way out. `safety` decides, and nothing here does."""
