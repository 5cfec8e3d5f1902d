"""A faster forward pass for BERT and its kin: without padding, with our kernels, and in int8."""
