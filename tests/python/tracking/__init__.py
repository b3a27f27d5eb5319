"""Tracked folders: the commands, untidy cases, kills, and a model of it all."""
