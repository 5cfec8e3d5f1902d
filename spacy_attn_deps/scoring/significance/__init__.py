"""Tests runs against baselines and against each other, and judges the paper's claims."""
