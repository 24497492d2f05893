"""Ablation studies for video object segmentation."""
