"""One DeepLabv3+ frame, and the methods built on it."""
