"""Masks in any pixel format give the same features as clean ones."""

import cv2
import numpy as np
import pytest
from helpers import save_walk
from one_walk import FRAMES, clean_features, features
from PIL import Image

from gaitid import clean_walk
from gaitid.datasets.reading import stack_masks


def paletted(mask):
    image = Image.fromarray((mask == 0).astype(np.uint8)).convert("P")
    image.putpalette([128, 0, 0, 0, 0, 0])
    return image


def body_parts(mask, count=19):
    """Label bands of the body, left and right apart, as a parsing network would."""
    left, top, width, height = cv2.boundingRect(mask)
    rows, columns = np.indices(mask.shape)
    if count == 2:
        parts = (rows - top) * 2 // height
    else:
        parts = (rows - top) * 6 // height * 7 + (columns > left + width // 2) * 3
    return np.where(mask, parts % count + 1, 0).astype(np.uint8)


def paletted_parts(mask):
    image = Image.fromarray(body_parts(mask)).convert("P")
    image.putpalette([0, 0, 0, *np.random.default_rng(0).choice([64, 128, 192], 57).tolist()])
    return image


def with_shadow(mask):
    """Mark a shadow at the feet, as OpenCV's MOG2 does."""
    left, top, width, height = cv2.boundingRect(mask)
    shadow = np.zeros_like(mask)
    cv2.ellipse(shadow, (left + width, top + height - 4), (45, 9), 0, 0, 360, 127, -1)
    return np.maximum(mask, shadow)


def black_is_transparent(mask):
    image = Image.fromarray(mask)
    image.info["transparency"] = 0
    return image


PIXELS = {
    "0/1": lambda m: m // 255,
    "1-bit": lambda m: m > 0,
    "16-bit": lambda m: m.astype(np.uint16) * 257,
    "16-bit 0/1": lambda m: (m // 255).astype(np.uint16),
    "palette": paletted,
    "RGB": lambda m: np.dstack([m] * 3),
    "blue on grey": lambda m: np.where(m[..., None], [0, 0, 200], [90, 90, 90]).astype(np.uint8),
    "RGBA, in colour": lambda m: np.dstack([m, m, m, m | 255]),
    "RGBA, in alpha": lambda m: np.dstack([m * 0, m * 0, m * 0, m]),
    "cut-out photograph": lambda m: np.dstack(
        [np.random.default_rng(0).integers(0, 255, (*m.shape, 3), np.uint8), m]
    ),
    "grey and alpha": lambda m: np.dstack([m | 255, m]),
    "black on white": lambda m: ~m,
    "1-bit, black on white": lambda m: m == 0,
    "body parts": body_parts,
    "body parts times 13": lambda m: body_parts(m) * 13,
    "body parts, 16-bit": lambda m: body_parts(m).astype(np.uint16) * 1000,
    "body parts in a palette": paletted_parts,
    "body parts in colour": lambda m: paletted_parts(m).convert("RGB"),
    "body parts on white": lambda m: ~(body_parts(m) * 9),
    "upper and lower body": lambda m: body_parts(m, 2),
    "shadow": with_shadow,
    "shadow of 128": lambda m: np.where(with_shadow(m) == 127, 128, m).astype(np.uint8),
    "grey legs": lambda m: np.array([0, 255, 128], np.uint8)[body_parts(m, 2)],
    "shadow, black transparent": lambda m: black_is_transparent(with_shadow(m)),
    "shadow, RGB": lambda m: np.dstack([with_shadow(m)] * 3),
    "shadow, black on white": lambda m: ~with_shadow(m),
}


@pytest.mark.parametrize(
    ("form", "suffix"),
    [(form, suffix) for form in PIXELS for suffix in ("png", "tiff")]
    + [(f, "bmp") for f in ("1-bit", "palette", "RGB")]
    + [(f, s) for f in ("RGB", "body parts in a palette") for s in ("webp", "gif")],
)
def test_pixel_formats(tmp_path, form, suffix):
    for number, mask in enumerate(FRAMES):
        image = PIXELS[form](mask)
        (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(
            tmp_path / f"{number}.{suffix}", lossless=True
        )
    assert np.array_equal(features(tmp_path), clean_features())


def test_a_shadow_is_dropped_when_it_comes_late_and_where_it_is_alone(tmp_path):
    alone = np.where(with_shadow(FRAMES[0]) == 127, 127, 0).astype(np.uint8)
    save_walk(tmp_path, [alone | 127, alone, *FRAMES[:9], *map(with_shadow, FRAMES[9:])])
    assert np.array_equal(features(tmp_path), clean_features())


def test_body_parts_of_aligned_frames(tmp_path):
    masks = (clean_walk(FRAMES).frames[:, :, 10:54] > 127).astype(np.uint8) * 255
    parts = np.stack([body_parts(mask) for mask in masks]).astype(np.int64)
    assert np.array_equal(clean_walk(parts).frames, clean_walk(masks).frames)


@pytest.mark.parametrize("levels", [4, 256])
@pytest.mark.parametrize("scale", [1, 2, 4])
def test_soft_outlines_are_kept(levels, scale):
    step = 255 // (levels - 1)
    soft = (np.round(clean_walk(FRAMES).frames / step) * step).astype(np.uint8)
    soft = soft.repeat(scale, axis=1).repeat(scale, axis=2)
    assert np.array_equal(list(stack_masks(soft)), soft)


@pytest.mark.parametrize("quality", [60, 95])
@pytest.mark.parametrize("form", [np.asarray, with_shadow])
def test_jpeg_is_nearly_the_same(tmp_path, quality, form):
    for number, mask in enumerate(FRAMES):
        Image.fromarray(form(mask)).save(tmp_path / f"{number}.jpg", quality=quality)
    assert np.abs(features(tmp_path) - clean_features())[0, -4096:].mean() < 0.004
