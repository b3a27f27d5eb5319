"""What the adapters for agent frameworks share."""
