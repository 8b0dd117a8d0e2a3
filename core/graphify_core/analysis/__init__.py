"""Text analysis: a catalog's text to index terms, and a request to what it asks for.

Start at `request.parse_request`. The rules and word lists of each language are in its own folder,
behind the interface in `language.py`.
"""
