"""From a response to what the model is told."""
