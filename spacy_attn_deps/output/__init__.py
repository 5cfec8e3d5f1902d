"""Safe writing: what is ours to replace, journals, locks, and what a result records."""
