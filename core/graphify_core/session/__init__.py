"""What every agent adapter shares: the tools on offer, a selection, and its record."""
