"""Loads models, adapters and tokenizers, and refuses those whose attention would be wrong."""
