"""Files on disk: treebanks, named data and run directories."""
