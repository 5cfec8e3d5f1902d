"""The trainable scorer behind `attn_parser`: features, network, training."""
