"""Parsing a corpus: into one output or into a folder, without replacing finished work."""
