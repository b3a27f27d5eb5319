"""A reader written from docs/reference/format.md, and its tests."""
