"""Why a cluster is not settled, in words that say what the user can do. Nothing is decided here."""
