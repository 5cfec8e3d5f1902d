from ..scoring.tally import Tally, tally_shard

__all__ = ["Tally", "tally_shard"]
