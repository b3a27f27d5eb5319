"""The manual's links lead somewhere, and its first commands do what it says."""
