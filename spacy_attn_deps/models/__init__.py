"""Reads word-level attention from transformers. No other package knows that library.

`resolve.open_encoder` turns a `ModelRef` into an `Encoder`, whose `read` takes passages and a
`Request`. `loading` finds and checks a model, `running` runs any model, and `fast` runs BERT and
its kin faster. `patches` holds every change that we make to another library.
"""
