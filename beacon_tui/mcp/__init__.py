"""The MCP face: approved lessons, served to agents."""
