"""One small module for each signal that is measured between a request and a tool."""
