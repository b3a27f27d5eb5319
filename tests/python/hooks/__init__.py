"""Agents' hooks, `cairn run`, and going back in a tracked folder."""
