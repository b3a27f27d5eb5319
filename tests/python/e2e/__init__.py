"""The command line and MCP over stdio."""
