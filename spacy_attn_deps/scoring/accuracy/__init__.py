"""Scores every head, ensemble and baseline against gold trees."""
