"""Statistics, tables and figures. Never imports torch."""
