"""Real folders: which files count, and what undo keeps of them."""
