"""The data model: tools, edges, results, errors and limits. It imports no other layer."""
