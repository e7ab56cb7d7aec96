"""Everyone's sessions, read from the shared index. No MCP tool or hook may import this."""
