"""The method `net`, trained for a few steps on synthetic walkers."""

import os
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import ONE_JOB, frames_of, json_lines, read_results
from scipy.ndimage import correlate1d
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from gaitid import (
    Cleanup,
    Features,
    FusedClassifier,
    GaitError,
    Model,
    clean_walk,
    extract,
    extract_blocks,
    find_walks,
    train,
)
from gaitid.features.learned import learned_mirror, network_input
from gaitid.features.straightening import frame_weights, straighten
from gaitid.models.network import batches
from gaitid.models.network.checkpoints import fit_network
from gaitid.pipeline.workers import LONG_TASK, no_progress

pytest.importorskip("torch", reason='needs torch: pip install ".[torch]"')
from gaitid.models.network import optimisation

pytestmark = pytest.mark.slow
NET = replace(ONE_JOB, method="net", subjects="65-74")


def shorten(patch, passes):
    patch.setattr(batches, "PEOPLE", 6)
    patch.setattr(optimisation, "WIDTHS", [8, 16, 8])
    patch.setattr(optimisation, "MOST_PASSES", passes)


@pytest.fixture(autouse=True)
def short(monkeypatch, cache):
    shorten(monkeypatch, 8)


@pytest.fixture(scope="module")
def model_file(crowd, tmp_path_factory):
    path = tmp_path_factory.mktemp("net") / "model.npz"
    with pytest.MonkeyPatch.context() as patch:
        shorten(patch, 100)
        train(crowd, replace(NET, no_cache=True)).save(path)
    return path


@pytest.fixture(scope="module")
def network(model_file):
    return Model.load(model_file).network


@pytest.fixture(scope="module")
def few(crowd):
    return [w for w in find_walks(crowd).walks if w.subject <= "070" and w.sequence < "nm-02"]


def learned(walk, network):
    return extract_blocks(walk, ["learned"], network=network)["learned"].astype(float)


def test_the_network_alone_learns_to_match_other_people_across_views(
    crowd, model_file, few, monkeypatch
):
    def share_right(network):
        def vectors(view, sequence):
            walks = (clean_walk(frames_of(p, sequence, view)) for p in range(75, 83))
            return np.array([learned(walk, network)[:2048] for walk in walks])

        gallery = vectors(54, 0)
        probes = np.vstack([vectors(view, 1) for view in (90, 126)])
        return np.mean((probes @ gallery.T).argmax(1) == np.arange(16) % 8)

    shorten(monkeypatch, 0.01)
    trained, untrained = (
        share_right(Model.load(model_file).network),
        share_right(fit_network(few, NET, no_progress)),
    )
    assert trained >= 0.75
    assert trained > untrained


def test_learned_features_follow_the_literal_formula(network):
    walk, w = clean_walk(frames_of()), {k: v.astype(float) for k, v in network.weights.items()}

    def normalised(values, name):
        return (values - w[f"{name}.running_mean"]) / np.sqrt(w[f"{name}.running_var"] + 1e-5)

    def maps(image):
        for layer, stride in ((0, 2), (3, 2), (6, 1)):
            sums = [
                sum(
                    cv2.filter2D(image[..., n], -1, kernel, borderType=cv2.BORDER_CONSTANT)
                    for n, kernel in enumerate(kernels)
                )
                for kernels in w[f"filters.{layer}.weight"]
            ]
            norm = f"filters.{layer + 1}"
            image = normalised(np.dstack(sums)[::stride, ::stride], norm)
            image = (image * w[f"{norm}.weight"] + w[f"{norm}.bias"]).clip(0)
        return image.reshape(16, -1)

    soft = network_input(walk.frames).astype(float)
    for axis in (1, 2):
        soft = correlate1d(soft, [0.12, 0.76, 0.12], axis, mode="mirror")
    frames = np.pad(soft.round() / 255, ((1, 1), (0, 0), (0, 0)), "edge")
    moments = [maps(np.dstack(frames[t : t + 3])) for t in range(0, len(walk.frames), 2)]
    mean = np.average(moments, 0, frame_weights(straighten(walk.frames))[::2])
    centred = mean.ravel() - mean.mean()
    odds = np.exp(w["viewer.weight"] @ centred / np.linalg.norm(centred) + w["viewer.bias"])
    heads = w["heads"].reshape(16, mean.shape[1], -1, 128)
    bands = np.einsum("bi,bied,e->bd", mean, heads, odds / odds.sum() @ w["mixes"])
    bands = normalised(bands.ravel(), "norm").reshape(16, 128)
    bands /= np.linalg.norm(bands, axis=1, keepdims=True)
    assert np.allclose(learned(walk, network)[:2048], bands.ravel(), atol=1e-3)


def test_the_second_half_is_the_mirror_image(network):
    walk = clean_walk(frames_of(view=18))
    own, mirrored = (
        learned(walk, network),
        learned(replace(walk, frames=walk.frames[..., ::-1].copy()), network),
    )
    assert np.allclose(own[learned_mirror()], mirrored, atol=2e-3)
    assert not np.allclose(own, mirrored, atol=2e-2)


@pytest.mark.parametrize("length", [1, 2, 65, 200])
def test_any_length_of_walk_gives_bands_of_length_one(network, length):
    walk = clean_walk(frames_of()[np.arange(length) % 36])
    assert np.allclose(np.linalg.norm(learned(walk, network).reshape(32, -1), axis=1), 1, atol=1e-2)


def test_a_stopped_training_goes_on_to_the_same_network(few, monkeypatch):
    monkeypatch.setattr(optimisation, "SAVE_EVERY", 0)
    whole, seen = fit_network(few, replace(NET, no_cache=True), no_progress), []

    def stop(task, done, total):
        if task == LONG_TASK and done > 50:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit_network(few, NET, stop)
    for first in (25, 100):  # the second time, it is finished already
        seen.clear()
        assert fit_network(few, NET, lambda *told: seen.append(told)) == whole
        assert min(done for task, done, _ in seen if task == LONG_TASK) >= first
    assert fit_network(few, replace(NET, seed=1), no_progress) != whole
    assert fit_network(few[1:], NET, no_progress) != whole


def test_the_clock_ends_training_and_a_log_gets_its_progress(few, monkeypatch, capsys):
    from gaitid.cli.terminal import progress_bars

    shorten(monkeypatch, 10**6)
    monkeypatch.setattr(optimisation, "monotonic", iter(range(0, 1000, 15)).__next__)
    with progress_bars() as progress:
        network = fit_network(few, replace(NET, minutes=1), progress)
    assert network.weights["norm.num_batches_tracked"] == 4
    assert capsys.readouterr().err.splitlines() == [f"{LONG_TASK}: {n}%" for n in range(0, 101, 25)]


def test_cross_view_trains_on_the_training_people_alone(crowd, tmp_path, gaitid, cache):
    options = (
        "--method",
        "net",
        "--jobs",
        1,
        "--minutes",
        30,
        "--conditions",
        "nm",
        "--views",
        "54,90",
    )
    gaitid(
        "evaluate",
        crowd,
        "--out",
        tmp_path,
        "--protocol",
        "cross-view",
        "--classifier",
        "knn",
        *options,
    )
    assert read_results(tmp_path)["classifiers"]["knn"]["conditions"]["nm"]["cross_view"] >= 80
    gaitid("train", crowd, "--out", tmp_path / "model.npz", "--subjects", "65-74", *options)
    assert len(os.listdir(cache / "gaitid-networks")) == 1  # the same frames, so the same network


def test_enroll_and_identify_use_the_model(crowd, model_file, tmp_path, gaitid):
    gallery = tmp_path / "people.db"
    for person in ("075", "076", "077"):
        walks = crowd.glob(f"{person}/nm-0[12]/090.npz")
        gaitid("enroll", gallery, *walks, "--name", person, "--model", model_file)
    probes = [crowd / f"{walk}.npz" for walk in ("076/nm-05/090", "077/nm-05/054", "080/nm-05/090")]
    same, across, stranger = json_lines(gaitid("identify", gallery, *probes, "--json"))
    assert (same["identity"], across["candidates"][0]["name"], stranger["identity"]) == (
        "076",
        "077",
        None,
    )


def test_a_pipeline_takes_the_model_and_a_mirrored_probe_scores_alike(model_file):
    model = Model.load(model_file)
    features = Features(model.blocks, network=model.network)
    steps = clone(make_pipeline(Cleanup(), features, FusedClassifier(model)))
    steps.fit([frames_of(person, view=0) for person in (1, 2, 3)], [1, 2, 3])
    probe = frames_of(2, 1, view=0)
    scores = steps[-1].scores(steps[:-1].transform([probe, probe[..., ::-1]]))
    assert scores.argmax(1).tolist() == [1, 1]
    assert np.allclose(*scores, atol=0.05)


def test_cached_features_belong_to_their_network_and_workers_agree(
    crowd, model_file, tmp_path, monkeypatch
):
    other = Model.load(model_file)
    other.network.weights["heads"] *= -1
    other.save(tmp_path / "other.npz")
    monkeypatch.setattr("gaitid.pipeline.batch._CHUNK", 4)  # so that so few walks go to workers
    settings = replace(ONE_JOB, subjects="75", model=model_file)
    first = extract(crowd, settings)
    assert len(set(first.names)) == first.matrix.shape[1]
    second = extract(crowd, replace(settings, model=tmp_path / "other.npz"))
    assert not np.allclose(first.blocks["learned"], second.blocks["learned"], atol=0.05)
    assert np.allclose(
        extract(crowd, replace(settings, jobs=2, no_cache=True)).matrix, first.matrix, atol=1e-3
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("evaluate",), "gaitid train --method net"),
        (("extract",), "gaitid train --method net"),
        (("train", "--subjects", "65-67"), "at least 6 people"),
        (("train", "--minutes", "0"), "--minutes must be"),
        (("train", "--minutes", "nan"), "--minutes must be"),
        (("train", "--select", "jmi,anova"), "unknown selection"),
    ],
)
def test_mistakes_are_refused_before_any_training(crowd, tmp_path, gaitid, cache, arguments, cause):
    out = tmp_path / "out.npz"
    assert cause in gaitid(
        *arguments, crowd, "--method", "net", "--out", out, "--jobs", 1, status=2
    )
    assert not (cache / "gaitid-networks").exists()


def test_extract_does_not_write_over_its_model(crowd, model_file, gaitid):
    refusal = gaitid("extract", crowd, "--model", model_file, "--out", model_file, status=2)
    assert "would be overwritten" in refusal


def test_without_torch_net_names_the_cure_and_fused_works(crowd, model_file, tmp_path):
    hidden = "import sys; sys.modules['torch'] = None; from gaitid.cli import main; main()"

    def run(*arguments):
        command = [sys.executable, "-c", hidden, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True)

    walk, gallery = crowd / "075/nm-01/090.npz", tmp_path / "people.db"
    for arguments in (
        ("train", crowd, "--method", "net", "--out", tmp_path / "model.npz"),
        ("enroll", gallery, walk, "--name", "alice", "--model", model_file),
    ):
        refused = run(*arguments)
        assert refused.returncode == 2
        assert refused.stderr.count("\n") == 1
        assert 'pip install ".[torch]"' in refused.stderr
    assert run("enroll", gallery, walk, "--name", "alice").returncode == 0


def test_a_gpu_without_kernels_is_passed_over(few, monkeypatch):
    if optimisation.torch.cuda.is_available():
        pytest.skip("needs a torch that cannot use a GPU")
    monkeypatch.setattr(optimisation.torch.cuda, "is_available", lambda: True)
    assert optimisation.choose_device(None) == optimisation.choose_device("cpu") == "cpu"
    with pytest.raises(GaitError, match="use --device cpu"):
        fit_network(few, replace(NET, device="cuda"), no_progress)
