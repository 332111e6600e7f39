//! A chatbot on Claude that uses MCP servers as tools.
