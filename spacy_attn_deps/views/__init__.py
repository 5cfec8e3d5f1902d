"""What all pages share: trees, tables, charts and templates."""
