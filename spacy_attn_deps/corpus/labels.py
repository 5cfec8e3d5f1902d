"""Labels that differ only in letter case are one label."""

from collections import Counter
from collections.abc import Iterable


def merge_cases(labels: Iterable[str], name: str) -> tuple[dict[str, str], list[str]]:
    """Map each label to its commonest spelling, with a note if that changes any."""
    counts = Counter(labels)
    usual: dict[str, str] = {}
    for label in sorted(counts, key=lambda label: (-counts[label], not label.islower(), label)):
        usual.setdefault(label.casefold(), label)
    spelling = {label: usual[label.casefold()] for label in counts}
    merged = [f"{old} as {new} ({counts[old]})" for old, new in spelling.items() if old != new]
    notes = [f"Labels of {name} that differ only in case are one: {', '.join(merged)}."]
    return spelling, notes if merged else []
