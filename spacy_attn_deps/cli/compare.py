import typer

from ..verbs.comparing import compare as verb
from . import common
from .common import keywords, repeat_notes, say, show_tables


def compare(
    ctx: typer.Context, runs: common.Runs, output: common.OutputFolder, seed: common.Seed = 0
) -> None:
    """Test each run against the first, on the same data."""
    study = verb(**keywords(ctx))
    from ..views.findings import comparison_text
    from ..views.tables import comparison_table

    for comparison in study.comparisons:
        show_tables(comparison_table(comparison, "comparison", study.main_relations))
        say(comparison_text(comparison))
    repeat_notes(ctx, study.notes)
    say(f"Wrote {output}. Open {output / 'report.html'}.")
