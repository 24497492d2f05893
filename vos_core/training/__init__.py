"""Clip sampling, augmentation and the one training loop."""
