"""Layouts, masks, video files and generated videos. Never imports torch."""
