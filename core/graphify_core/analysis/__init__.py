"""Text to terms, and a request to what it asks for."""
