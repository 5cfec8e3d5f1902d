"""Runs a loaded model on batches: whole or layer by layer, and always in eval mode."""
