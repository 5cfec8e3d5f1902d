from . import common
from .common import say, show_tables


def compare(runs: common.Runs, output: common.OutputFolder, seed: common.Seed = 0) -> None:
    """Test each run against the first, on the same data."""
    common.check_runs(runs)
    from ..experiments.compare import compare as compare_folders
    from ..views.findings import comparison_text
    from ..views.tables import comparison_table

    study = compare_folders(runs, output, seed=seed)
    for comparison in study.comparisons:
        show_tables(comparison_table(comparison, "comparison", study.main_relations))
        say(comparison_text(comparison))
    say(f"Wrote {output}. Open {output / 'report.html'}.")
