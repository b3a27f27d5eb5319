"""The review page, in Chromium."""
