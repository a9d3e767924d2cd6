"""Learn a model from measured walks."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from gaitid.arrays import Floats, Ints, Names
from gaitid.choices import SELECTIONS
from gaitid.classifiers.fused.adaptation import Adaptation
from gaitid.classifiers.fused.body_parts import cut_parts, part_weights, view_free_parts
from gaitid.classifiers.fused.similarity import PartSimilarity
from gaitid.classifiers.fused.view_pairs import ViewPairs
from gaitid.classifiers.preparation import Preparation
from gaitid.datasets.walk import Walk
from gaitid.errors import GaitError, require_one_of
from gaitid.features.blocks import outline_block, take
from gaitid.models.built_in import built_in_model, uses_built_in
from gaitid.models.model import Model
from gaitid.pipeline.cache import owner_of
from gaitid.pipeline.settings import Settings
from gaitid.pipeline.table import FeatureTable
from gaitid.pipeline.workers import Progress, no_progress
from gaitid.threads import using_cores

MAX_VIEWS = 20
_GALLERY_SIZES = (1, 3, 8, 20, 60)


def _stranger_scores(
    table: FeatureTable, rows: Ints, model: Model, pairs: ViewPairs, seed: int
) -> Floats:
    """Fit again without a third of the people, and try those against galleries of each other."""
    people = np.unique(table.labels("subject")[rows], return_inverse=True)[1]
    views, rng = table.labels("view")[rows], np.random.default_rng(seed)
    held = (people % 3 == 2) & (people < 300)
    rest = np.unique(people[~held], return_inverse=True)[1]
    pairs = pairs.refitted(cut_parts(model.preparation.apply(table.rows(rows[~held]))), rest)
    # The network has seen the third too, and would tell them apart better than true strangers.
    weights = part_weights(model.blocks, trained=True)
    weights[pairs.view_free] = 0
    weights /= weights.sum()
    best: dict[int, list[float]] = defaultdict(list)
    for view in np.unique(views[held]):
        chosen = held & (views == view)
        blocks, own = model.preparation.apply(table.rows(rows[chosen])), people[chosen]
        for size in (size for size in _GALLERY_SIZES if size < len(set(own))):
            for _ in range(max(6 // size, 2)):
                enrolled = np.isin(own, rng.choice(np.unique(own), size, replace=False))
                numbers = np.unique(own[enrolled], return_inverse=True)[1]
                similarity = PartSimilarity.fit(take(blocks, enrolled), numbers, pairs, weights)
                best[size] += similarity.scores(take(blocks, ~enrolled)).max(1).tolist()
    if not best:
        raise GaitError("no view shows enough of the people; train on walks from shared views")
    middle, lenient, strict = np.transpose(
        [np.quantile(s, [0.5, 0.9, 0.99]) for s in best.values()]
    )
    # A few people hold few look-alikes, so the tail is at least what a normal curve would give.
    levels = np.column_stack(
        [list(best), lenient, np.maximum(strict, lenient + 0.82 * (lenient - middle))]
    )
    return levels[np.argsort(levels[:, 0])]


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
    calibrate: bool = True,
) -> Model:
    """Learn from the given rows. `calibrate` also measures strangers' scores, for thresholds."""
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
        stranger_scores=np.empty(0),
        network=table.network,
    )
    if not method.by_parts:
        return model
    with using_cores(settings.jobs):
        parts = cut_parts(model.preparation.apply(blocks))
        model.pairs = ViewPairs.fit(
            parts,
            people,
            views,
            _degrees(view_names),
            view_free_parts(blocks),
            settings.seed,
            lambda n: progress("Training", n, len(parts) + 1),
        )
        if uses_built_in(method):
            model.adaptation = Adaptation.fit(built_in_model(), blocks["strips"], people)
        del blocks
        if calibrate and outline_block(model.blocks):  # a gallery takes no other model
            model.stranger_scores = _stranger_scores(table, rows, model, model.pairs, settings.seed)
        progress("Training", len(parts) + 1, len(parts) + 1)
    return model
