"""Walks as users save them give the same features as clean ones."""

import os
import pickle
import shutil
import sys
import tarfile

import numpy as np
import pytest
from helpers import frames_of, save_walk
from PIL import Image

from gaitid import Settings, extract, find_walks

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
}


@pytest.mark.parametrize(
    ("form", "suffix"),
    [(form, suffix) for form in PIXELS for suffix in ("png", "tiff")]
    + [(f, "bmp") for f in ("1-bit", "palette", "RGB")],
)
def test_pixel_formats(tmp_path, clean, form, suffix):
    for number, mask in enumerate(FRAMES):
        image = PIXELS[form](mask)
        (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(
            tmp_path / f"{number}.{suffix}"
        )
    assert np.array_equal(features(tmp_path), clean)


@pytest.mark.parametrize("quality", [60, 95])
def test_jpeg_is_nearly_the_same(tmp_path, clean, quality):
    for number, mask in enumerate(FRAMES):
        Image.fromarray(mask).save(tmp_path / f"{number}.jpg", quality=quality)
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


STACKS = {
    **{f"{n}.pkl": lambda path, n=n: path.write_bytes(pickle.dumps(FRAMES, n)) for n in (2, 4, 5)},
    "list.pkl": lambda path: path.write_bytes(pickle.dumps(list(FRAMES))),
    "fortran.pkl": lambda path: path.write_bytes(
        pickle.dumps(np.asfortranarray(FRAMES.astype(">u2")))
    ),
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


PACKINGS = {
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
        ("person/walk/view", ["00001/00/015", "00001/01/270", "00002/00/015"]),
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
