"""The forward passes that give attention over word pieces."""
