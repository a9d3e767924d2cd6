"""Time selection and the RVM against their peers, in one run, on CASIA-B's side view.

    pip install skfeature-chappers fastrvm
    python benchmarks/peers.py CASIA_B

skfeature is under the GPL, so it is installed by hand and for this benchmark alone.
"""

import sys
import warnings
from functools import partial

import numpy as np
from fastrvm import RVC
from skfeature.function.information_theoretical_based import LCSI
from timing import seconds

from gaitid import RVM, SVM, FeatureSelector, ReferenceRVM, Settings, Whitener, extract
from gaitid.arrays import Floats, Names
from gaitid.features.information import quantile_bins

PEER_COLUMNS, PEER_KEEP = 256, 10


def selection(X: Floats, y: Names) -> None:
    """The peer would take a quarter of an hour, so it gets fewer features and is extrapolated."""
    varied = np.flatnonzero((X > 0).mean(0) > 0.9)
    small = X[:, varied[:: len(varied) // PEER_COLUMNS][:PEER_COLUMNS]]
    ours = FeatureSelector("cife", PEER_KEEP, "bins").fit(small, y).ranking_.tolist()
    theirs, labels = [], np.unique(y, return_inverse=True)[1]
    options = {"beta": 1, "gamma": 1, "n_selected_features": PEER_KEEP}
    peer = seconds(
        lambda: theirs.extend(LCSI.lcsi(quantile_bins(small, 4), labels, mode="index", **options))
    )
    whole = peer * (X.shape[1] * 49) / (PEER_COLUMNS * (PEER_KEEP - 1))
    # Faint noise makes the constant background pixels count, as they do for the peer.
    noisy = X + np.random.default_rng(0).normal(0, 1e-3, X.shape)
    taken = seconds(lambda: FeatureSelector("cife", 50, "bins").fit(noisy, y))
    print(
        f"selection, 50 of {X.shape[1]} on {len(X)} walks: {taken:.2f} s; skfeature {whole:.0f} "
        f"s (extrapolated), {whole / taken:.0f} times"
    )
    print("the same choices on the smaller case:", ours == list(map(int, theirs)))


def relevance_vectors(X: Floats, y: Names, sequences: Names, **more_peers: object) -> None:
    gallery = np.isin(sequences, [f"nm-0{n}" for n in range(1, 5)])
    probes, people = np.isin(sequences, ["nm-05", "nm-06"]), len(set(y))
    X = FeatureSelector("jmi", 200).fit(X[gallery], y[gallery]).transform(X)
    X = X / X[gallery].std(0)
    X = Whitener().fit(X[gallery], y[gallery]).transform(X)
    RVM().fit(X[:20], y[:20])  # loads the compiled loops
    machines = {
        "rvm": RVM(),
        "svm": SVM(),
        "fastrvm": RVC(kernel="rbf", gamma=1 / X[gallery].var(0).sum(), fit_intercept=True),
        **more_peers,
    }
    times = {}
    for name, machine in machines.items():
        times[name] = seconds(partial(machine.fit, X[gallery], y[gallery]))
        try:
            accuracy = f"{np.mean(machine.predict(X[probes]) == y[probes]):.1%}"
        except ValueError:
            accuracy = "cannot predict, having pruned every basis of some person"
        ratio = times[name] / times["rvm"]
        print(f"{people} people, {name}: {times[name]:.2f} s, {ratio:.0f} times rvm, {accuracy}")


def main() -> None:
    warnings.simplefilter("ignore")
    table = extract(sys.argv[1], Settings(blocks="symmetry", views="90"))
    X, y, sequences = table.matrix.astype(float), table.labels("subject"), table.labels("sequence")
    selection(X[:1000], y[:1000])
    relevance_vectors(X, y, sequences)
    few = y >= "100"  # on everyone, sklearn-rvm takes over a quarter of an hour
    relevance_vectors(X[few], y[few], sequences[few], sklearn_rvm=ReferenceRVM())


if __name__ == "__main__":
    main()
