"""Walks as users save them give the same features as clean ones."""

import os
import pickle
import shutil
import sys
import tarfile
import unicodedata
import zipfile

import cv2
import numpy as np
import pytest
from helpers import frames_of, save_stack, save_walk
from PIL import Image

from gaitid import GaitError, Settings, clean_walk, extract, find_walks
from gaitid.datasets.reading import stack_masks

SETTINGS = Settings(blocks="angles,size,gei", jobs=1, no_cache=True)
FRAMES = frames_of()[:14]


def features(path):
    return extract(path, SETTINGS).matrix


def labels(path):
    return [(walk.subject, walk.sequence, walk.view) for walk in find_walks(path).walks]


def touch(root, *walks):
    for walk in walks:
        (root / walk).mkdir(parents=True, exist_ok=True)
        (root / walk / "1.png").touch()
    return root


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return features(save_walk(tmp_path_factory.mktemp("clean"), FRAMES))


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
def test_pixel_formats(tmp_path, clean, form, suffix):
    for number, mask in enumerate(FRAMES):
        image = PIXELS[form](mask)
        (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(
            tmp_path / f"{number}.{suffix}", lossless=True
        )
    assert np.array_equal(features(tmp_path), clean)


def test_a_shadow_is_dropped_when_it_comes_late_and_where_it_is_alone(tmp_path, clean):
    alone = np.where(with_shadow(FRAMES[0]) == 127, 127, 0).astype(np.uint8)
    save_walk(tmp_path, [alone | 127, alone, *FRAMES[:9], *map(with_shadow, FRAMES[9:])])
    assert np.array_equal(features(tmp_path), clean)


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
def test_jpeg_is_nearly_the_same(tmp_path, clean, quality, form):
    for number, mask in enumerate(FRAMES):
        Image.fromarray(form(mask)).save(tmp_path / f"{number}.jpg", quality=quality)
    assert np.abs(features(tmp_path) - clean)[0, -4096:].mean() < 0.004


@pytest.mark.parametrize("name", ["{}.png", "{}0.png", "{}.PNG", "frame {} 步态.png", "a.b.{}.png"])
def test_frame_names_and_litter(tmp_path, clean, name):
    folder = save_walk(tmp_path / "我的 walks" / "walk 1", FRAMES, name)
    for place in (tmp_path, folder.parent, folder):
        save_walk(place / "__MACOSX", FRAMES[:1], "._{}.png")
        for litter in (".DS_Store", "Thumbs.db", "._1.png", "README.md"):
            (place / litter).write_text("litter")
    assert np.array_equal(features(tmp_path), clean)


@pytest.mark.skipif(sys.platform == "win32", reason="needs links and a limit on open files")
def test_a_long_walk_is_read_in_order_past_a_missing_frame_with_few_files_open(tmp_path):
    import resource

    frames = np.tile(FRAMES, (10, 1, 1))
    np.save(tmp_path / "walk.npy", frames)
    folder = save_walk(tmp_path / "walk", frames)
    (folder / "999.png").symlink_to("gone.png")
    expected, limits = features(tmp_path / "walk.npy"), resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(os.listdir("/dev/fd")) + 20, limits[1]))
    try:
        table = extract(folder, SETTINGS)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert table.quality[0]["dropped"]["unreadable"] == 1
    assert np.array_equal(table.matrix, expected)


def save_pages(path, frames=FRAMES):
    path.parent.mkdir(parents=True, exist_ok=True)
    first, *others = map(Image.fromarray, frames)
    first.save(path, save_all=True, append_images=others, lossless=True)


STACKS = {
    **{f"{n}.pkl": lambda path, n=n: path.write_bytes(pickle.dumps(FRAMES, n)) for n in (2, 4, 5)},
    "list.pkl": lambda path: path.write_bytes(pickle.dumps(list(FRAMES))),
    "fortran.pkl": lambda path: path.write_bytes(
        pickle.dumps(np.asfortranarray(FRAMES.astype(">u2")))
    ),
    "transposed.pkl": lambda path: path.write_bytes(
        pickle.dumps(FRAMES.transpose(1, 2, 0).copy().transpose(2, 0, 1), 5)
    ),
    **dict.fromkeys(["pages.tif", "pages.gif", "pages.webp", "pages.png"], save_pages),
    "bool.npy": lambda path: np.save(path, FRAMES > 0),
    "float.npy": lambda path: np.save(path, FRAMES[:, None] / 255),
    "channel.npy": lambda path: np.save(path, FRAMES[..., None]),
    "any.npz": lambda path: np.savez(path, FRAMES),
}


@pytest.mark.parametrize("name", STACKS)
def test_stacks(tmp_path, clean, name):
    STACKS[name](tmp_path / name)
    assert np.array_equal(features(tmp_path / name), clean)


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    root = tmp_path_factory.mktemp("tree")
    for person in (1, 2):
        for sequence in (1, 2):
            save_walk(
                root / f"00{person}" / f"nm-0{sequence}" / "090",
                frames_of(person, sequence)[:12],
                "{}.png",
            )
    return root


def person_tars(tree, into):
    for person in ("001", "002"):
        shutil.make_archive(into / person, "gztar", tree, person)
    return into


def shuffled_tar(tree, into):
    files = sorted(tree.rglob("*.png"))
    with tarfile.open(into / "all.tar.xz", "w:xz") as archive:
        for n in np.random.default_rng(0).permutation(len(files)):
            archive.add(files[n], f"./{files[n].relative_to(tree)}")
    return into / "all.tar.xz"


def opengait(tree, into):
    for person in (1, 2):
        for sequence in (1, 2):
            (folder := into / f"00{person}" / f"nm-0{sequence}" / "090").mkdir(parents=True)
            (folder / "090.pkl").write_bytes(pickle.dumps(frames_of(person, sequence)[:12]))
    return into


def doubled(tree, into):
    for person in ("001", "002"):
        shutil.copytree(tree / person, into / person / person)
    return into


def linked(tree, into):
    for person in ("001", "002"):
        (into / person).symlink_to(tree / person)
    (into / "loop").symlink_to(into)
    return into


def rewritten(save):
    """Save each walk in another way, given its path without a suffix and its frames."""

    def pack(tree, into):
        for person in (1, 2):
            for sequence in (1, 2):
                walk = into / "data" / f"00{person}" / f"nm-0{sequence}" / "090"
                save(walk, frames_of(person, sequence)[:12])
        return into / "data"

    return pack


def array_a_frame(walk, frames):
    walk.mkdir(parents=True)
    for number, frame in enumerate(frames):
        np.save(walk / f"{number}.npy", frame > 0)


def beside_photographs_and_a_preview(walk, frames):
    save_walk(walk, frames, "{}.png")
    save_walk(walk, np.random.default_rng(0).integers(0, 255, (12, 20, 20), np.uint8), "{}.jpg")
    save_pages(walk / "preview.gif")


def zipped(pack):
    return lambda tree, into: shutil.make_archive(into / "all", "zip", pack(tree, into))


def tar_of_links(link):
    def pack(tree, into):
        shutil.copytree(tree, into / "data" / ".store")
        for file in tree.rglob("*.png"):
            path = into / "data" / file.relative_to(tree)
            path.parent.mkdir(parents=True, exist_ok=True)
            link(into / "data" / ".store" / file.relative_to(tree), path)
        return shutil.make_archive(into / "all", "gztar", into / "data")

    return pack


a_tiff_a_walk = rewritten(lambda walk, frames: save_pages(walk.with_suffix(".tif"), frames))
PACKINGS = {
    "an array a frame": rewritten(array_a_frame),
    "an array a frame, in a zip": zipped(rewritten(array_a_frame)),
    "a TIFF a walk": a_tiff_a_walk,
    "a TIFF a walk, in a zip": zipped(a_tiff_a_walk),
    "beside photographs and a preview": rewritten(beside_photographs_and_a_preview),
    "a tar of hard links": tar_of_links(os.link),
    "a tar of symbolic links": tar_of_links(
        lambda target, path: path.symlink_to(os.path.relpath(target, path.parent))
    ),
    "archives beside their contents": lambda tree, into: person_tars(
        tree, shutil.copytree(tree, into / "a")
    ),
    "wrapped": lambda tree, into: shutil.copytree(tree, into / "a" / "b").parents[1],
    "doubled": doubled,
    "linked": linked,
    "zip": lambda tree, into: shutil.make_archive(into / "all", "zip", tree),
    "a tar each": person_tars,
    "a zip of tars": lambda tree, into: shutil.make_archive(
        into / "all", "zip", person_tars(tree, into / "tars")
    ),
    "one tar in no order": shuffled_tar,
    "OpenGait": opengait,
    "OpenGait in a zip": lambda tree, into: shutil.make_archive(
        into / "all", "zip", opengait(tree, into / "pkl")
    ),
}


@pytest.mark.parametrize("packing", PACKINGS)
def test_packings(tmp_path, tree, packing):
    packed = PACKINGS[packing](tree, tmp_path)
    assert labels(packed) == labels(tree)
    assert np.array_equal(features(packed), features(tree))


@pytest.mark.parametrize("suffix", ["tif", "png", "gif"])
def test_files_of_pages_side_by_side_are_walks(tmp_path, suffix):
    walks = [(person, walk, "") for person in ("al", "bo") for walk in ("one", "two")]
    for person, walk, _ in walks:
        save_pages(tmp_path / person / f"{walk}.{suffix}", FRAMES[:3])
    assert labels(tmp_path) == walks


@pytest.mark.parametrize("packing", ["zip", "a zip of tars", "OpenGait in a zip"])
def test_a_path_inside_an_archive(tmp_path, tree, packing):
    archive = PACKINGS[packing](tree, tmp_path)
    walk = find_walks(archive).walks[3]
    assert labels(walk.path) == [("002", "nm-02", "090")]
    assert np.array_equal(features(walk.path), features(tree)[3:])
    with pytest.raises(GaitError, match="holds no walk at 00"):
        find_walks(f"{archive}/00")


def test_a_zip_from_macos_keeps_its_names(tmp_path):
    name = unicodedata.normalize("NFD", "José").encode()
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        for person in ("X" * len(name), "al"):
            archive.writestr(f"{person}/monday/1.png", b"")
    path.write_bytes(path.read_bytes().replace(b"X" * len(name), name))  # UTF-8, but not flagged
    assert labels(path) == [("al", "monday", ""), ("José", "monday", "")]


@pytest.mark.slow
def test_a_relative_path_is_this_folders_for_workers_too(tmp_path, monkeypatch):
    for folder, person in (("one", 1), ("two", 2)):
        for walk in range(50):
            save_stack(tmp_path / folder / "data" / "al" / f"{walk}.npz", frames_of(person)[:2])
        monkeypatch.chdir(tmp_path / folder)
        table = extract("data", Settings(blocks="gei", jobs=2, no_cache=True))
        assert table.walks[0].path == os.path.join("data", "al", "0.npz")
        alone = extract(tmp_path / folder / "data/al/0.npz", Settings(blocks="gei", no_cache=True))
        assert np.array_equal(table.matrix[-1:], alone.matrix)


def test_one_persons_and_one_walks_folder(tree):
    assert labels(tree / "002") == labels(tree)[2:]
    assert labels(tree / "002" / "nm-01" / "090") == [("002", "nm-01", "090")]


@pytest.mark.parametrize(
    ("layout", "walks"),
    [
        ("CASIA-B", ["125/nm-01/000", "alice/BG-02/090"]),
        ("CASIA-C", ["001/fb01", "001/fn00", "002/fs00"]),
        ("person/walk", ["1/1", "1/2", "2/1", "2/2", "10/10"]),
        ("person/walk", ["alice/monday", "bob/monday"]),
        ("OU-MVLP", ["00001/00/015", "00001/01/270", "00002/00/015"]),
        ("person/walk/view", ["al/a/door", "al/a/hall", "bo/a/door"]),
    ],
)
@pytest.mark.parametrize("double", [False, True])
def test_layouts(tmp_path, layout, walks, double):
    touch(
        tmp_path / "wrap", *(f"{walk.split('/')[0]}/{walk}" if double else walk for walk in walks)
    )
    assert find_walks(tmp_path).layout == layout
    assert ["/".join(filter(None, walk)) for walk in labels(tmp_path)] == walks


def test_casia_a_and_spellings_of_a_view(tmp_path):
    assert labels(touch(tmp_path / "a", "fyc/45_2", "zl/00_1")) == [
        ("fyc", "45_2", "45"),
        ("zl", "00_1", "00"),
    ]
    assert {
        view
        for *_, view in labels(touch(tmp_path / "b", "1/nm-01/090", "2/nm-01/090", "3/NM-01/90"))
    } == {"090"}


def test_damage_is_skipped_and_reported(tmp_path, tree, capfd):
    root = shutil.copytree(tree, tmp_path / "data")
    frame = root / "001/nm-01/090/3.png"
    frame.write_bytes(frame.read_bytes()[:200])
    save_walk(root / "001/nm-02/090", [FRAMES[0] * 0] * 2, "black{}.png")
    save_walk(root / "002/nm-03/090", FRAMES[:3] * 0)
    save_walk(root / "002/nm-04/090", FRAMES[:1])
    save_walk(root, FRAMES[:1], "preview.png")
    (root / "002/nm-05/090").mkdir(parents=True)
    (root / "003.tar.gz").write_bytes(b"not an archive")
    table = extract(root, SETTINGS)
    notes = {os.path.relpath(path, root): reason for path, reason in table.skipped + table.damaged}
    assert len(table.walks) == 5
    assert np.isfinite(table.matrix).all()
    assert capfd.readouterr().err == ""
    for path, cause in {
        "001/nm-01/090": "1 unreadable",
        "001/nm-02/090": "2 blank",
        "002/nm-03/090": "no frame shows",
        "002/nm-05/090": "empty folder",
        "003.tar.gz": "damaged archive",
        ".": "loose images",
    }.items():
        assert cause in notes[path]
