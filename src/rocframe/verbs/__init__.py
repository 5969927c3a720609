"""The verbs: their signatures and docstrings by topic, and the one driver that runs them."""
