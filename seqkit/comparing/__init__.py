"""Many runs on the same splits, seeds and budget: the grid, where it is trained, and its ranking."""
