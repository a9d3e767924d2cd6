"""Dominant and frame-difference energy images, and the repair of broken frames.

After Fathima et al. (2016), who follow Chen et al. (2009). Frames are uint8 (frames, 64, 64).
"""

import cv2
import numpy as np

from gaitid.arrays import Bools, Floats, Image, Ints, compiled

DEI_THRESHOLD = 0.5  # of the cluster's maximum
_FDEI_EROSION = 0.1  # pixels
_FRAMES_PER_CLUSTER, _MAX_CLUSTERS = 10, 8
_K_MEANS_STEPS = 3
_WHOLE_FRAME_WEIGHT = 8  # against 1 for a broken frame

# Grey levels of a pixel, from 0 to 255.
_DARK, _BRIGHT = 64, 191
_DEI_CORE, _DEI_SURE = 160, 190
# Sums of a pixel over the five frames around a frame.
_WINDOW = 5
_MOSTLY_BODY, _MOSTLY_BACKGROUND = 700, 520  # in three frames or more; in two or fewer

_MISSING_SHARE = 0.025  # of the DEI's core: a frame that lacks more has a hole, even as one blob
_WHOLE_ROW = 0.85  # of the DEI's row: a row with less has lost pixels
_LEGS = 36  # the first row


def cluster_frames(heights: Floats, widths: Floats) -> Ints:
    """Group frames of similar height and width by k-means, started from width quantiles."""
    points = np.column_stack([heights, widths])
    count = min(max(len(points) // _FRAMES_PER_CLUSTER, 1), _MAX_CLUSTERS)
    clusters = np.argsort(np.argsort(widths, kind="stable")) * count // len(points)
    for _ in range(_K_MEANS_STEPS):
        members = np.flatnonzero(np.bincount(clusters))[:, None] == clusters
        centres = members @ points / members.sum(1, keepdims=True)
        clusters = ((points[:, None] - centres) ** 2).sum(2).argmin(1)
    return np.unique(clusters, return_inverse=True)[1]


@compiled
def dominant_energy_images(frames: Image, clusters: Ints, broken: Bools) -> Image:
    """Average each cluster, and zero what lies below the threshold. Broken frames count little."""
    count = clusters.max() + 1
    flat = frames.reshape(len(frames), -1)
    sums = np.zeros((count, flat.shape[1]), np.int32)
    totals = np.zeros(count, np.int32)
    for t in range(len(flat)):
        weight, row = np.int32(1 if broken[t] else _WHOLE_FRAME_WEIGHT), sums[clusters[t]]
        totals[clusters[t]] += weight
        for i in range(len(row)):
            row[i] += weight * flat[t, i]
    images = np.zeros((count, flat.shape[1]), np.uint8)
    for c in range(count):
        floor, scale = DEI_THRESHOLD * sums[c].max(), 1 / totals[c]
        for i in range(flat.shape[1]):
            images[c, i] = np.uint8(sums[c, i] * scale + 0.5) if sums[c, i] >= floor else 0
    return images.reshape(count, frames.shape[1], frames.shape[2])


def frame_difference_energy_images(frames: Image, deis: Image, clusters: Ints) -> Floats:
    """FDEI(t) = DEI(cluster of t) + max(B(t-1) - B(t), 0), with full white as 1."""
    previous = np.concatenate([frames[:1], frames[:-1]])
    lost = np.maximum(previous, frames) - frames
    return np.add(deis[clusters], lost, dtype=np.float32) / 255


def fdei_silhouettes(frames: Image, deis: Image, clusters: Ints, broken: Bools) -> Image:
    """Fathima et al.'s silhouettes: each broken frame gives way to its eroded FDEI."""
    result = frames.copy()
    if broken.any():
        images = frame_difference_energy_images(frames, deis, clusters)[broken]
        result[broken] = erode(np.rint(255 * images.clip(0, 1)).astype(np.uint8), _FDEI_EROSION)
    return result


@compiled
def _has_hole(frame: Image, dei: Image, window: Image) -> bool:
    """Compare a flat frame with its flat DEI, and with the frames around it."""
    core = missing = misplaced = np.uint16(0)  # each cast keeps numba from widening to 64 bits
    for i in range(len(frame)):
        around = window[0, i] + window[1, i] + window[2, i] + window[3, i] + window[4, i]
        expected = (dei[i] > _DEI_SURE) & (np.uint16(around) > _MOSTLY_BODY)
        unexpected = (dei[i] == 0) & (np.uint16(around) < _MOSTLY_BACKGROUND)
        core = np.uint16(core + (dei[i] > _DEI_CORE))
        missing = np.uint16(missing + (expected & (frame[i] < _DARK)))
        misplaced = np.uint16(misplaced + (unexpected & (frame[i] > _BRIGHT)))
    # A leg that is only somewhere else is not missing.
    return bool(np.int64(missing) - np.int64(misplaced) > _MISSING_SHARE * core)


@compiled
def find_holes(frames: Image, deis: Image, clusters: Ints) -> Bools:
    """Mark frames that lack much of what their cluster and the frames around them show."""
    flat, flat_deis = frames.reshape(len(frames), -1), deis.reshape(len(deis), -1)
    holed = np.zeros(len(flat), np.bool_)
    if len(flat) < _WINDOW:
        return holed
    for t in range(len(flat)):
        first = min(max(t - _WINDOW // 2, 0), len(flat) - _WINDOW)
        holed[t] = _has_hole(flat[t], flat_deis[clusters[t]], flat[first : first + _WINDOW])
    return holed


@compiled
def repair(frames: Image, deis: Image, clusters: Ints, broken: Bools) -> Image:
    """Add the DEI's support to broken frames, in the rows that have lost pixels.

    Other rows are left alone: a detached head is no reason to paint a second pair of legs. Nor is
    a frame in the wrong cluster, so legs are added only where the frame before or after has them.
    """
    result = frames.copy()
    for t in range(len(frames)):
        if not broken[t]:
            continue
        dei = deis[clusters[t]]
        before, after = frames[max(t - 1, 0)], frames[min(t + 1, len(frames) - 1)]
        for y in range(frames.shape[1]):
            have, expected = np.int32(0), np.int32(0)
            for x in range(frames.shape[2]):
                have += frames[t, y, x]
                expected += dei[y, x]
            if have < _WHOLE_ROW * expected:
                for x in range(frames.shape[2]):
                    if dei[y, x] and (y < _LEGS or max(before[y, x], after[y, x]) >= _DARK):
                        result[t, y, x] = 255
    return result


def erode(frames: Image, radius: float) -> Image:
    """Grey erosion by a fraction of a pixel: a whole one would take half of a shin."""
    count, height, width = frames.shape
    # Rows of white between the frames keep one frame's feet from eroding the next one's head.
    tall = np.full((count, height + 1, width), 255, np.uint8)
    tall[:, :height] = frames
    sheet = tall.reshape(-1, width)
    eroded = cv2.erode(sheet, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    blended = cv2.addWeighted(sheet, 1 - radius, eroded, radius, 0)
    return np.ascontiguousarray(blended.reshape(tall.shape)[:, :height])
