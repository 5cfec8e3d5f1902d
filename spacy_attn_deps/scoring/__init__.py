"""From links and gold trees to scores, tests and verdicts, and the run that holds them."""
