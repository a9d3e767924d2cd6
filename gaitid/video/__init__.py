"""A clip to tracks of masks: decoding, segmenters, tracking."""
