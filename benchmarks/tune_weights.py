"""Fit every table of part weights on CASIA-B people 001-074, and show what each block adds.

    python benchmarks/tune_weights.py CASIA_B [alone] [built-in] [with-model]

`alone` and `with-model` go in gaitid/features/blocks.py, and `built-in` in
gaitid/models/simulated.py. With a model the strips are cut twice, and a band's weight is the sum of
its two. The built-in model of `stride` takes that block's weights `with-model`.
The accuracies are those of the scorer that each table belongs to.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from gaitid.arrays import Bools, Floats, Ints, Names
from gaitid.classifiers.fused.body_parts import cut_parts
from gaitid.classifiers.fused.canonical_gallery import CanonicalGallery
from gaitid.classifiers.fused.canonical_views import Embeddings, part_votes
from gaitid.classifiers.fused.gallery_similarity import GallerySimilarity
from gaitid.classifiers.fused.owners import best_per_person
from gaitid.classifiers.fused.trained_similarity import TrainedSimilarity
from gaitid.features.blocks import BLOCKS, Blocks
from gaitid.models.built_in import built_in_model
from gaitid.models.extraction import extract
from gaitid.models.fitting import fit_model
from gaitid.pipeline.settings import Settings
from gaitid.pipeline.table import FeatureTable

SETTINGS = Settings(subjects="1-74", model="none")
ENROLLED = ["nm-01", "nm-02", "nm-03", "nm-04"]
# The sharpness of the softmax, and the penalty that keeps weights near equal for other data's sake.
FITTING = {"alone": (60, 0.02), "built-in": (32, 0.05), "with-model": (30, 0.05)}


@dataclass
class Trial:
    """One view's gallery, with its probes."""

    similarity: GallerySimilarity | TrainedSimilarity | CanonicalGallery
    probes: Blocks | Embeddings
    truth: Ints
    conditions: Names

    @property
    def weights(self) -> Floats:
        if isinstance(self.similarity, CanonicalGallery):
            return self.similarity.model.weights
        return self.similarity.weights

    @property
    def owners(self) -> Names:
        """The block that each part is cut from."""
        gallery = self.similarity
        if isinstance(gallery, CanonicalGallery):
            return np.full(len(self.weights), "strips")
        if isinstance(gallery, GallerySimilarity):
            weights = {name: BLOCKS[name].weights.alone for name in gallery.blocks}
        else:
            weights = gallery.model.block_weights
        return np.array([name for name, parts in weights.items() for _ in parts])

    def votes(self) -> Floats:
        """As (parts, probes, people)."""
        gallery = self.similarity
        if isinstance(gallery, CanonicalGallery):
            votes = part_votes(gallery.model.part_cosines(self.probes, gallery.templates))
            return best_per_person(votes, gallery.owners)
        one_at_a_time = np.eye(len(gallery.weights), dtype=np.float32)
        if isinstance(gallery, GallerySimilarity):
            parts = cut_parts(gallery.prepared(self.probes))
            return np.array([gallery.projection.votes(parts, weights) for weights in one_at_a_time])
        components = gallery.model.components(self.probes)[:, 0]
        votes = [gallery.templates.votes(components, weights) for weights in one_at_a_time]
        return best_per_person(np.array(votes), gallery.owners)

    def scores(self, weights: Floats) -> Floats:
        gallery, weights = self.similarity, (weights / weights.sum()).astype(np.float32)
        if isinstance(gallery, CanonicalGallery):
            weighed = replace(gallery, model=replace(gallery.model, weights=weights))
        else:
            weighed = replace(gallery, weights=weights)
        return weighed.scores(self.probes)


def trials(table: FeatureTable, tested: Bools, kind: str) -> Iterator[Trial]:
    """From a gallery alone, probes are of its view; otherwise, a quarter of those of the others."""
    subjects, views = table.labels("subject"), table.labels("view")
    enrolled = np.isin(table.labels("sequence"), ENROLLED)
    if kind == "with-model":
        trained = fit_model(table, np.flatnonzero(~tested), SETTINGS).trained_parts
    for turn, view in enumerate(np.unique(views)):
        rows = np.flatnonzero(tested & enrolled & (views == view))
        names, people = np.unique(subjects[rows], return_inverse=True)
        chosen = np.isin(subjects, names) & ~enrolled & ((views == view) == (kind == "alone"))
        chosen = (
            np.flatnonzero(chosen) if kind == "alone" else np.flatnonzero(chosen)[turn % 4 :: 4]
        )
        blocks, probes = table.rows(rows), table.rows(chosen)
        if kind == "alone":
            similarity = GallerySimilarity.fit(SETTINGS.preset, blocks, people)
        elif kind == "with-model":
            similarity = TrainedSimilarity.fit(trained, blocks, people)
        else:
            model = built_in_model()
            similarity = CanonicalGallery.fit(model, model.embed(blocks["strips"]), people)
            probes = model.embed(probes["strips"])
        truth = np.searchsorted(names, subjects[chosen])
        yield Trial(similarity, probes, truth, table.labels("condition")[chosen])


def fit_weights(all_trials: list[Trial], sharpness: float, penalty: float) -> Floats:
    """Minimise the cross-entropy of the parts' weighted votes."""
    cases = [(trial.votes(), trial.truth) for trial in all_trials]
    count, probes = len(cases[0][0]), sum(len(truth) for _, truth in cases)

    def loss(logs: Floats) -> tuple[float, Floats]:
        weights = (np.exp(logs) * sharpness / count).astype(np.float32)
        total, slope = penalty * logs.var(), 2 * penalty * (logs - logs.mean()) / count
        for votes, truth in cases:
            chances = softmax(np.tensordot(weights, votes, 1), axis=1)
            total -= np.log(chances[np.arange(len(truth)), truth] + 1e-30).sum() / probes
            chances[np.arange(len(truth)), truth] -= 1
            slope += weights * np.tensordot(votes, chances, 2) / probes
        return total, slope

    weights = np.exp(minimize(loss, np.zeros(count), jac=True, method="L-BFGS-B").x)
    return weights / weights.mean()


def accuracy(all_trials: list[Trial], weights: Floats) -> str:
    right = np.concatenate([t.scores(weights).argmax(1) == t.truth for t in all_trials])
    conditions = np.concatenate([trial.conditions for trial in all_trials])
    return " / ".join(f"{100 * right[conditions == c].mean():.1f}" for c in ("nm", "bg", "cl"))


def report(all_trials: list[Trial], kind: str) -> None:
    weights, shipped = fit_weights(all_trials, *FITTING[kind]), all_trials[0].weights
    owners = all_trials[0].owners
    blocks = list(dict.fromkeys(owners))
    print(kind)
    for block in blocks:
        print(f"  {block}: {weights[owners == block].round(1).tolist()}")
    print("  with these weights", accuracy(all_trials, weights))
    print("  with equal weights", accuracy(all_trials, np.ones(len(weights))))
    print("  as shipped        ", accuracy(all_trials, shipped))
    for block in blocks if len(blocks) > 1 else ():
        alone = accuracy(all_trials, shipped * (owners == block))
        without = accuracy(all_trials, shipped * (owners != block))
        print(f"  {block:9} alone {alone}, without it {without}")


def main() -> None:
    table = extract(sys.argv[1], SETTINGS)
    thirds = np.unique(table.labels("subject"), return_inverse=True)[1] // 25
    for kind in sys.argv[2:] or FITTING:
        # A trained model is tested on each third of the people in turn.
        groups = [thirds == n for n in range(3)] if kind == "with-model" else [thirds >= 0]
        report([trial for tested in groups for trial in trials(table, tested, kind)], kind)


if __name__ == "__main__":
    main()
