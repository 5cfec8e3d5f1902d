"""What the command line runs, as functions."""
