"""The life of a claim: its notes, its cleaning, its growth and its release."""
