"""Kernels for all that a BERT layer does between its matrix products.

Each works on one word piece or one sentence at a time, so that no bit of a result depends on the
batch. A kernel's first two arguments are the range of work that one thread is to do.
"""
