"""The work of `fit`: from treebanks to a parser, and to the spaCy pipeline that holds it."""
