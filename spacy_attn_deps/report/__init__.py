"""Import paths of the types that `experiments` takes and returns, kept for released programs."""
