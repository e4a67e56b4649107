"""A result as CSV, JSON, Markdown, HTML or terminal text. Nothing here reads or writes the store."""
