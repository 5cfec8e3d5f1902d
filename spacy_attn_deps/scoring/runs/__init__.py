"""Makes, saves, reads and compares the runs that users hold."""
