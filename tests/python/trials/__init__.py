"""Kills, power cuts and full disks. docs/design/reliability.md has the method."""
