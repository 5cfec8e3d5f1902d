from ..scoring.study import Comparison, Study, Verdict, group_runs

__all__ = ["Comparison", "Study", "Verdict", "group_runs"]
