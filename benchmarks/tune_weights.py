"""Choose the part weights of `fused` on CASIA-B people 001-074, and show what each block adds.

    python benchmarks/tune_weights.py CASIA_B

The printed weights go in gaitid/classifiers/fused/body_parts.py.
"""

import sys
from collections.abc import Iterator

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from gaitid.arrays import Bools, Floats, Ints, Names
from gaitid.classifiers.fused.body_parts import cut_parts, part_owners, part_weights
from gaitid.models.extraction import extract
from gaitid.models.fitting import fit_model
from gaitid.models.model import Model
from gaitid.models.scorers import enroll_by_parts
from gaitid.pipeline.settings import Settings
from gaitid.pipeline.table import FeatureTable

SETTINGS = Settings(subjects="1-74")
Trial = tuple[Floats, Ints, Names]  # votes of (parts, probes, people), true people, conditions


def trials(table: FeatureTable, tested: Bools, model: Model | None) -> Iterator[Trial]:
    """With a model, probes come from the other views; without one, from the gallery's view."""
    subjects, views = table.labels("subject"), table.labels("view")
    enrolled = np.isin(table.labels("sequence"), ["nm-01", "nm-02", "nm-03", "nm-04"])
    for view in np.unique(views):
        gallery = np.flatnonzero(tested & enrolled & (views == view))
        scorer = enroll_by_parts(
            SETTINGS.preset, table.rows(gallery), subjects[gallery], model=model
        )
        probes = np.flatnonzero(
            np.isin(subjects, scorer.people) & ~enrolled & ((views == view) == (not model))
        )
        assert scorer.similarity
        parts = cut_parts(scorer.preparation.apply(table.rows(probes)))
        alone = np.eye(len(parts), dtype=np.float32)
        votes = np.array([scorer.similarity.projection.votes(parts, own) for own in alone])
        votes = np.maximum.reduceat(votes, scorer.similarity.starts, axis=2)
        yield (
            votes,
            np.searchsorted(scorer.people, subjects[probes]),
            table.labels("condition")[probes],
        )


def fit_weights(all_trials: list[Trial], sharpness: float, penalty: float) -> Floats:
    """Minimise cross-entropy. The penalty keeps the weights near equal, for other data's sake."""
    count, probes = len(all_trials[0][0]), sum(len(truth) for _, truth, _ in all_trials)

    def loss(logs: Floats) -> tuple[float, Floats]:
        weights = (np.exp(logs) * sharpness / count).astype(np.float32)
        total, slope = penalty * logs.var(), 2 * penalty * (logs - logs.mean()) / count
        for votes, truth, _ in all_trials:
            chances = softmax(np.tensordot(weights, votes, 1), axis=1)
            total -= np.log(chances[np.arange(len(truth)), truth] + 1e-30).sum() / probes
            chances[np.arange(len(truth)), truth] -= 1
            slope += weights * np.tensordot(votes, chances, 2) / probes
        return total, slope

    weights = np.exp(minimize(loss, np.zeros(count), jac=True, method="L-BFGS-B").x)
    return weights / weights.mean()


def accuracy(all_trials: list[Trial], weights: Floats) -> str:
    right = np.concatenate([np.tensordot(weights, v, 1).argmax(1) == t for v, t, _ in all_trials])
    conditions = np.concatenate([conditions for *_, conditions in all_trials])
    return " / ".join(f"{100 * right[conditions == c].mean():.1f}" for c in ("nm", "bg", "cl"))


def report(table: FeatureTable, all_trials: list[Trial], trained: bool) -> None:
    owners = part_owners(table.blocks)
    weights = fit_weights(all_trials, 30 if trained else 60, 0.05 if trained else 0.02)
    for block in table.blocks:
        print(f'    "{block}": {weights[owners == block].round(1).tolist()},')
    print("with these weights", accuracy(all_trials, weights))
    print("with equal weights", accuracy(all_trials, np.ones(len(owners))))
    shipped = part_weights(list(table.blocks), trained)
    print("as shipped        ", accuracy(all_trials, shipped))
    for block in table.blocks:
        alone, without = (
            accuracy(all_trials, shipped * ((owners == block) == own)) for own in (True, False)
        )
        print(f"{block:9} alone {alone}, without it {without}")


def main() -> None:
    table = extract(sys.argv[1], SETTINGS)
    folds = np.unique(table.labels("subject"), return_inverse=True)[1] // 25
    print("GALLERY_WEIGHTS: same view, 74 people")
    report(table, list(trials(table, folds >= 0, None)), trained=False)
    print("MODEL_WEIGHTS: across views, each third of the people in turn")
    across = []
    for fold in range(3):
        model = fit_model(table, np.flatnonzero(folds != fold), SETTINGS, calibrate=False)
        across += trials(table, folds == fold, model)
    report(table, across, trained=True)


if __name__ == "__main__":
    main()
