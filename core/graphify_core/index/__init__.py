"""What is precomputed for a catalog, and how a request is looked up in it."""
