"""A trial of the hooks with the real agent programs. `python3 -m agents --help` says more."""
