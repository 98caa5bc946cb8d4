"""The page, and the sections that every run has. Each kind of data adds its own."""
