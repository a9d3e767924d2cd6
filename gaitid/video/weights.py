"""The segmenter's two networks: MediaPipe's pose models (Google, Apache-2.0).

They are not shipped with gaitid. The wheel `mediapipe==0.10.21` holds them, but pins numpy below
2, so it is downloaded for these files alone and never installed.
"""

import hashlib
import os
import subprocess
import sys
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from gaitid.errors import GaitError, notices
from gaitid.storage import write_whole

FOLDER_VARIABLE = "GAITID_SEGMENTER_FILES"
DETECTOR, LANDMARKS = "pose_detection.tflite", "pose_landmark_full.tflite"
SHA256 = {
    DETECTOR: "9ba9dd3d42efaaba86b4ff0122b06f29c4122e756b329d89dca1e297fd8f866c",
    LANDMARKS: "e9a5c5cb17f736fafd4c2ec1da3b3d331d6edbe8a0d32395855aeb2cdfd64b9f",
}
_RELEASE = "mediapipe==0.10.21"
# Naming one wheel makes pip fetch the same bytes on every system. Wheels only: no code is run.
_DOWNLOAD = (
    *("download", _RELEASE, "--no-deps", "--only-binary=:all:", "--no-input"),
    *("--platform=manylinux_2_28_x86_64", "--python-version=3.11", "--implementation=cp"),
    *("--retries=1", "--disable-pip-version-check"),
)
_DOWNLOAD_SECONDS = 600


def _checked(files: dict[str, bytes]) -> dict[str, bytes]:
    return {
        name: content
        for name, content in files.items()
        if hashlib.sha256(content).hexdigest() == SHA256.get(name)
    }


def _read(folder: Path) -> dict[str, bytes]:
    """The right files in a folder, loose or inside the wheel."""
    files = {}
    for name in SHA256:
        with suppress(OSError):
            files[name] = (folder / name).read_bytes()
    for wheel in folder.glob("mediapipe-0.10.21-*.whl"):
        with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(wheel) as archive:
            for member in archive.namelist():
                if (name := member.rpartition("/")[2]) in SHA256:
                    files[name] = archive.read(member)
    return _checked(files)


def _download() -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        # -P: a file named pip.py among the user's clips must not be run in pip's place.
        command = [sys.executable, "-P", "-m", "pip", *_DOWNLOAD, "--dest", folder]
        with suppress(OSError, subprocess.TimeoutExpired):
            subprocess.run(command, capture_output=True, timeout=_DOWNLOAD_SECONDS, check=False)
        return _read(Path(folder))


def _cache_folder() -> Path:
    return user_cache_path("gaitid") / "gaitid-segmenter"


def needs_fetching() -> bool:
    """Has this machine yet to get the files?"""
    there = all((_cache_folder() / name).is_file() for name in SHA256)
    return not there and not os.environ.get(FOLDER_VARIABLE)


def load_weights() -> dict[str, bytes]:
    """Each network's file by name, checked against its hash.

    They come from the folder in `GAITID_SEGMENTER_FILES` if that is set. Otherwise they come from
    the user's cache, and are fetched through pip when they are not there.
    """
    if named := os.environ.get(FOLDER_VARIABLE):
        files = _read(Path(named).expanduser())
        if missing := sorted(SHA256.keys() - files.keys()):
            raise GaitError(
                f"{FOLDER_VARIABLE} names {named}, which lacks {missing[0]} of {_RELEASE}"
            )
        return files
    folder = _cache_folder()
    files = _read(folder)
    if files.keys() != SHA256.keys():
        files = _download()
        if files.keys() != SHA256.keys():
            raise GaitError(
                f"pip could not fetch the person segmenter; put the wheel {_RELEASE} in a folder, "
                f"and name that in {FOLDER_VARIABLE}"
            )
        notices.warning("Fetched the person segmenter (%s, Apache-2.0) into %s", _RELEASE, folder)
        with suppress(OSError):  # without a cache, the next run fetches them again
            for name, content in files.items():
                write_whole(folder / name, content)
    return files
