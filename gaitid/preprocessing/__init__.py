"""Walk to clean, aligned walk: blobs, alignment, DEI and FDEI, erosion, the gait cycle."""
