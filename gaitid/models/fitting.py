"""Learn a model from measured walks."""

from collections.abc import Sequence

import numpy as np

from gaitid.arrays import Floats, Ints, Names
from gaitid.choices import SELECTIONS
from gaitid.classifiers.fused.adaptation import Adaptation
from gaitid.classifiers.fused.coarse_parts import BLOCK
from gaitid.classifiers.fused.trained_parts import cut_for_model
from gaitid.classifiers.fused.view_pairs import ViewPairs
from gaitid.classifiers.preparation import Preparation
from gaitid.datasets.walk import Walk
from gaitid.errors import GaitError, require_one_of
from gaitid.models.built_in import built_in_model, uses_built_in
from gaitid.models.model import Model
from gaitid.pipeline.cache import owner_of
from gaitid.pipeline.settings import Settings
from gaitid.pipeline.table import FeatureTable
from gaitid.pipeline.workers import Progress, no_progress
from gaitid.threads import using_cores

MAX_VIEWS = 20


def _degrees(views: Names) -> Floats:
    return np.array([float(view) if view.isdecimal() else np.nan for view in views])


def require_trainable(walks: Sequence[Walk], settings: Settings) -> None:
    require_one_of("selection", settings.preset.select, SELECTIONS)
    people, views = len({w.subject for w in walks}), len({w.view for w in walks})
    least = 6 if settings.preset.by_parts else 2
    if people < least or len(walks) == people:
        raise GaitError(
            f"training needs at least {least} people and several walks of each, and found "
            f"{people} with {len(walks)} walks; give more, or work without a model"
        )
    if views > MAX_VIEWS:
        raise GaitError(
            f"training handles {MAX_VIEWS} views, and found {views}; pick some with --views"
        )


def fit_model(
    table: FeatureTable,
    rows: Ints,
    settings: Settings,
    progress: Progress = no_progress,
) -> Model:
    """Learn from the given rows."""
    require_trainable([table.walks[row] for row in rows], settings)
    subjects, people = np.unique(table.labels("subject")[rows], return_inverse=True)
    view_names, views = np.unique(table.labels("view")[rows], return_inverse=True)
    method = settings.preset
    blocks = table.rows(rows)
    model = Model(
        settings=settings.shaping_features(),
        blocks=list(blocks),
        origin=owner_of(table.walks[rows[0]]).folder,
        subjects=subjects.tolist(),
        fingerprints=np.array([table.fingerprints[row].min() for row in rows]),
        preparation=Preparation.fit(method, blocks, people),
        pairs=None,
        network=table.network,
    )
    if not method.by_parts:
        return model
    with using_cores(settings.jobs):
        parts = cut_for_model(model.preparation.apply(blocks))
        model.pairs = ViewPairs.fit(
            parts,
            people,
            views,
            _degrees(view_names),
            settings.seed,
            lambda n: progress("Training", n, len(parts) + 1),
        )
        if uses_built_in(method):
            model.adaptation = Adaptation.fit(built_in_model(), blocks[BLOCK], people)
        progress("Training", len(parts) + 1, len(parts) + 1)
    return model
