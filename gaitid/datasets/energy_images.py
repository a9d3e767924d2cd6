"""Tell a folder of ready-made energy images, each a walk, from a folder of one walk's frames."""

import os
import re
from dataclasses import replace

from gaitid.datasets.archives import UNREADABLE
from gaitid.datasets.filetypes import decode_frame, frame_files, stem_of
from gaitid.datasets.levels import meaning_of
from gaitid.datasets.pixels import form_of
from gaitid.datasets.reading import read_files
from gaitid.datasets.scanning import Found
from gaitid.datasets.walk import look_like_angles
from gaitid.errors import UnusableWalk

_FOLDERS_SAMPLED, _FILES_SAMPLED = 3, 7


def _each_file(folder: Found) -> list[Found]:
    source = replace(folder.source, kind="energy image")
    if source.members:
        sources = {m.name.rpartition("/")[2]: replace(source, members=(m,)) for m in source.members}
    elif source.path.is_dir():
        names = frame_files(os.listdir(source.path))
        sources = {name: replace(source, path=source.path / name) for name in names}
    else:
        return [folder]
    return [
        Found((*folder.parts, stem_of(name)), os.path.join(folder.path, name), sources[name])
        for name in sorted(sources)
    ]


def _are_energy_images(files: list[Found]) -> bool:
    """An energy image from the front can pass for a mask, so a third of them is enough."""
    sample = files[:: -(-len(files) // _FILES_SAMPLED)]
    try:
        frames = [decode_frame(*file) for item in sample for file in read_files(item.source)]
    except (UnusableWalk, *UNREADABLE):
        return False
    forms = [form_of([frame]) for frame in frames if frame is not None]
    return 3 * forms.count("energy image") >= len(sample)


def _are_views(names: set[str]) -> bool:
    """As `090`, `side` and `001-nm-01-090` are."""
    endings = {re.split("[-_]", name)[-1] for name in names}
    return look_like_angles(endings) or meaning_of(names) == "view"


def split_energy_images(found: list[Found]) -> list[Found]:
    """Make each energy image a walk, as in `001/nm-01/090.jpg` and in `alice/monday.png`.

    Where the folders alone name the walks, as in `alice/monday/gei.png`, their labels stay.
    """
    folders = [item for item in found if item.source.kind == "images"]
    if not folders:
        return found
    folders.sort(key=lambda item: item.path)
    sample = folders[:: -(-len(folders) // _FOLDERS_SAMPLED)]
    files = [file for folder in sample for file in _each_file(folder)]
    named_by_view = _are_views({file.parts[-1] for file in files}) and not _are_views(
        {folder.parts[-1] for folder in folders}
    )
    one_level = len(folders) > 1 and len({folder.parts[:-1] for folder in folders}) == 1
    one_each = len(files) == len(sample)
    are_walks = named_by_view or (one_level and not one_each)
    if not (are_walks or one_each) or not _are_energy_images(files):
        return found
    walks = [item for item in found if item.source.kind != "images"]
    for folder in folders:
        files = _each_file(folder)
        if are_walks:
            walks += files
        else:
            walks.append(folder._replace(source=files[0].source) if len(files) == 1 else folder)
    return walks
