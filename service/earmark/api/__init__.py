"""The HTTP and WebSocket service. A protocol module only translates."""
