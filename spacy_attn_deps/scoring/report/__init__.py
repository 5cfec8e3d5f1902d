"""Turns runs into findings, tables, figures and a page."""
