"""Tests between runs, their corrections, and the verdicts that follow."""
