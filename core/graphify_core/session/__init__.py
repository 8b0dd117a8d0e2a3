"""Which tools a conversation has, and the records of why. Every agent adapter is built on this."""
