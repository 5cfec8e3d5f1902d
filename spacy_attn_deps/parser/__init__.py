"""The parser behind `attn_parser`: it learns words, tags and labelled arcs on a frozen transformer.

`segmenting`, `tagging` and `arcs` are its three parts, and `inference` runs them on a sentence.
`training` is the work of `fit`, and `curve` that of `curve`.
"""
