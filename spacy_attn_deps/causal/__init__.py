"""Whether a model uses its syntactic heads: minimal pairs, interventions, tests and a page."""
