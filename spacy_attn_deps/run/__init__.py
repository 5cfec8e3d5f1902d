"""Runs as users hold them: made from a model, saved, read in any version, and set side by side."""
