"""Kills, power cuts and full disks. docs/reliability.md has the method."""
