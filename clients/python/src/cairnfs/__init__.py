"""A durable, versioned file workspace for AI agents."""
