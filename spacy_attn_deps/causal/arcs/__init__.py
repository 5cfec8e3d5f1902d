"""Whether a model uses the attention along gold arcs: cuts, their controls, tests and page."""
