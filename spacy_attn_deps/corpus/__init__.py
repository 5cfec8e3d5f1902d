"""What users give us to read: treebanks, text, tables and named data."""
