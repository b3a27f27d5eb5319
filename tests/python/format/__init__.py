"""A reader written from docs/format.md, and its tests."""
