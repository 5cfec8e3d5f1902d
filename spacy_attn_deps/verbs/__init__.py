"""The public functions: the data first, and all else by keyword, named as the flag.

Each reads and checks its data before it imports its work, so that a mistake is refused at once.
"""
