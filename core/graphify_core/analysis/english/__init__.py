"""English: the language of the index terms, and of every script that has no rules of its own."""
