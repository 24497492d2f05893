"""The largest inputs that we accept."""

MAX_SIDE = 8192  # pixels; 8K video is 7680 wide
MAX_OBJECTS = 254  # per video, and the highest id: labels are bytes, 0 is background and 255 is void
