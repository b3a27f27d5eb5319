"""PDF, Office and table files, encodings, and searching them."""
