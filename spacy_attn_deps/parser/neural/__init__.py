"""What the arc scorer and the tagger share: their features, layers and training loop."""
