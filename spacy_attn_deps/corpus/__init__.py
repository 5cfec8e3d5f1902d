"""What users give us to read: treebanks, text, minimal pairs, tasks and named data."""
