"""Try the symmetry operator's distance weight over a range, on CASIA-B's people 001-074.

python benchmarks/symmetry_weight.py CASIA_B [VIEWS]
"""

import sys

import numpy as np

from gaitid import Settings, read_walks
from gaitid.choices import AS_PUBLISHED, METHODS
from gaitid.classifiers.vector_scorer import VectorScorer
from gaitid.features.blocks import with_painted
from gaitid.features.outfits import painted_copies
from gaitid.features.symmetry import symmetry_signature
from gaitid.preprocessing.cycle import whole_cycles

WEIGHTS = [(0, 4), (5, 4), (5, 8), (10, 4), (10, 8), (10, 16), (15, 8), (20, 8), (30, 16)]
PLAIN, PAINTED = with_painted(["symmetry"])


def maps(walks, mu, sigma):
    frames = (walk.frames[whole_cycles(len(walk.frames), walk.cycle)] for walk in walks)
    return np.array([symmetry_signature(cycles, mu, sigma).ravel() for cycles in frames])


def rates_in_view(data, view):
    """Percentages of (weights, as published or default, conditions)."""
    walks, labels, _ = read_walks(data, Settings(subjects="1-74", views=view, jobs=1))
    people = np.array([label.subject for label in labels])
    conditions = np.array([label.condition for label in labels])
    enrolled = np.array(["nm-01" <= label.sequence <= "nm-04" for label in labels])
    copies = [copy for n in np.flatnonzero(enrolled) for copy in painted_copies(walks[n])]
    rates = []
    for weight in WEIGHTS:
        features = maps(walks, *weight)
        plain = {PLAIN: features[enrolled]}
        painted = plain | {PAINTED: maps(copies, *weight).reshape(enrolled.sum(), -1)}
        for methods, gallery in ((AS_PUBLISHED, plain), (METHODS, painted)):
            scorer = VectorScorer.enroll(methods["symmetry"], gallery, people[enrolled], ["svm"])
            scores = scorer.classifier_scores({PLAIN: features})["svm"]
            right = scorer.people[scores.argmax(1)] == people
            rates += [right[~enrolled & (conditions == c)].mean() for c in ("nm", "bg", "cl")]
    return 100 * np.reshape(rates, (len(WEIGHTS), 2, 3))


def main():
    data, views = sys.argv[1], sys.argv[2:] or ["0,54,90"]
    rates = np.mean([rates_in_view(data, view) for view in views[0].split(",")], axis=0)
    print("| Mean | Deviation | As written | Our default |\n|---|---|---|---|")
    for (mu, sigma), both in zip(WEIGHTS, rates, strict=True):
        cells = (" / ".join(f"{rate:.1f}" for rate in triple) for triple in both)
        print(f"| {mu} | {sigma} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
