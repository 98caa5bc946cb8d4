"""From any file to a table, and from its cells to dates and numbers. Nothing here knows a kind of data."""
