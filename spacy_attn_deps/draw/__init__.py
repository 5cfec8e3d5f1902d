"""Trees and text as markup."""
