"""Walks in any files, stacks and archives give the same features as clean ones."""

import os
import pickle
import shutil
import sys
import tarfile
import unicodedata
import zipfile

import numpy as np
import pytest
from helpers import frames_of, save_stack, save_walk
from one_walk import FRAMES, SETTINGS, clean_features, features
from PIL import Image

from gaitid import GaitError, Settings, extract, find_walks


def labels(path):
    return [(walk.subject, walk.sequence, walk.view) for walk in find_walks(path).walks]


@pytest.mark.parametrize("name", ["{}.png", "{}0.png", "{}.PNG", "frame {} 步态.png", "a.b.{}.png"])
def test_frame_names_and_litter(tmp_path, name):
    folder = save_walk(tmp_path / "我的 walks" / "walk 1", FRAMES, name)
    for place in (tmp_path, folder.parent, folder):
        save_walk(place / "__MACOSX", FRAMES[:1], "._{}.png")
        for litter in (".DS_Store", "Thumbs.db", "._1.png", "README.md"):
            (place / litter).write_text("litter")
    assert np.array_equal(features(tmp_path), clean_features())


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
def test_stacks(tmp_path, name):
    STACKS[name](tmp_path / name)
    assert np.array_equal(features(tmp_path / name), clean_features())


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
