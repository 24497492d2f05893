"""The frame loop, feedback and merging."""
