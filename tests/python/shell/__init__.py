"""Commands as a place to work: the shell tools, background processes and the sandboxes."""
