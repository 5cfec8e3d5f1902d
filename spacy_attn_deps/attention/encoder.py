from ..models.encoder import Encoder

__all__ = ["Encoder"]
