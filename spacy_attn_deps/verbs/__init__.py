"""The public functions, one in each file. The command line is derived from them.

Each checks its arguments and its data before it imports its work, so that a mistake is refused at
once, and `--help` needs no torch.
"""
