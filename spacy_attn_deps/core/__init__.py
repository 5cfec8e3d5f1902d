"""Arrays in, arrays out. Nothing here imports spaCy or torch."""
