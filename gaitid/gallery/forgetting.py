"""Remove walks from the gallery and from the cache, and say what cannot be removed."""

from contextlib import suppress

import numpy as np

from gaitid.arrays import Ints
from gaitid.errors import GaitError, notices
from gaitid.gallery.connection import CannotWrite, DamagedGallery, compact
from gaitid.gallery.contents import Contents
from gaitid.gallery.store import Store, transaction
from gaitid.models.model import Model
from gaitid.pipeline.cache import cache_folder
from gaitid.pipeline.erasure import erase_walks


def _tell_of_model(model: Model, person: str | None, fingerprints: list[Ints]) -> None:
    cure = "and cannot unlearn them; train one without them, and start a new gallery"
    if any(np.isin(model.fingerprints, walk).any() for walk in fingerprints):
        notices.warning(f"the gallery's model was trained on these walks, {cure}")
    elif person in model.subjects:
        notices.warning(f"the gallery's model was trained on someone called {person}, {cure}")


def forget_walks(contents: Contents, ids: list[int], person: str | None) -> None:
    """With `person`, the cache also loses their walks that were never enrolled."""
    fingerprints = []
    with transaction(contents.path) as store:
        with suppress(GaitError):  # a damaged model must not keep anyone enrolled
            contents.catch_up(store)
        for walk in ids:
            with suppress(DamagedGallery):
                fingerprints.append(store.silhouettes(walk).fingerprints)
    # The cache goes first: once the gallery has forgotten the walks, nothing leads to it.
    erasure = erase_walks(fingerprints, person)

    def delete(store: Store) -> None:
        for walk in ids:
            store.delete_walk(walk)
        store.mark_changed()

    contents.change(delete)
    with suppress(CannotWrite):  # the deleted pages are zeroed already
        compact(contents.path)
    if contents.model:
        _tell_of_model(contents.model, person, fingerprints)
    contents.start_afresh()
    if erasure.networks:
        notices.warning(
            "a network in the cache was trained on these walks; gaitid cache clear removes it"
        )
    if erasure.undeleted:
        raise GaitError(
            f"removed from the gallery, but {erasure.undeleted} entries in {cache_folder()} "
            "cannot be deleted; check its permissions, then run gaitid cache clear"
        )
