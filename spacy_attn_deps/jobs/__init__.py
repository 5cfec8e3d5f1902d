"""Parses a folder of files, in tasks that survive a crash."""
