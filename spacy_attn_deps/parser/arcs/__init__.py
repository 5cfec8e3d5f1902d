"""Labelled arcs: the network that scores them, its training, and the search for the best tree."""
