"""Files to walks: layouts, archives, pixel formats, video and the synthetic walker."""
