"""Which attention heads track syntax.

Each folder uses only those before it:

    accuracy      scores every head, ensemble and baseline against gold trees
    significance  tests runs against baselines and against each other
    report        turns runs into findings, tables, figures and a page
    runs          makes, saves, reads and compares the runs that users hold
    sweeps        makes many runs, in tasks that survive a crash
"""
