"""J and F, protocols and submissions. Never imports torch."""
