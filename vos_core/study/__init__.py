"""Settings -> cells -> jobs with content keys. Never imports torch."""
