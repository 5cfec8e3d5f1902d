"""The spaCy components and their attributes."""
