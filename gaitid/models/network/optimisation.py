"""Train the network within a time budget, in a way that can be stopped and taken up again."""

import ctypes
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize, one_hot

from gaitid.arrays import Floats, Image, Ints
from gaitid.errors import GaitError, notices
from gaitid.features.edges import BANDS
from gaitid.features.layers import Layers
from gaitid.features.learned import DIMENSIONS, Network
from gaitid.models.network.batches import CLIPS, MOMENTS, PEOPLE, TrainingSet

WIDTHS, EXPERTS = [32, 64, 64], 5
MOST_PASSES = 400  # over the walks; small data sets and GPUs get there before the time is up
SAVE_EVERY = 30.0  # seconds
_TRIM_EVERY = 50  # steps
_RATE, _WARM_UP, _DECAY = 6e-3, 0.1, 0.05
_SHARPNESS, _SMOOTHING, _TEMPERATURE = 16, 0.1, 0.1
_ADAM_STATE = ("step", "exp_avg", "exp_avg_sq")


@dataclass
class Checkpoint:
    step: int
    seconds: float
    arrays: dict[str, Floats]


def _keep_freed_memory() -> None:
    """glibc gives each step's arrays back to the system, which halves the speed."""
    if sys.platform == "linux":
        libc, trim_threshold, mmap_threshold = ctypes.CDLL(None), -1, -3
        libc.mallopt(trim_threshold, 2**29)
        libc.mallopt(mmap_threshold, 2**25)


def _release_freed_memory() -> None:
    """Kept for good, those arrays would riddle the heap with gigabytes of holes."""
    if sys.platform == "linux":
        ctypes.CDLL(None).malloc_trim(0)


def _cuda_fault() -> str | None:
    """Why torch cannot train on a GPU. It also lists cards that it has no kernels for."""
    if not torch.cuda.is_available():
        return "torch finds no CUDA GPU"
    try:
        pixel = torch.ones(1, 1, 1, 1, device="cuda")
        nn.functional.conv2d(pixel, pixel).sum().item()
    except (RuntimeError, AssertionError) as error:
        return f"torch cannot run on this GPU ({str(error).strip().splitlines()[0]})"
    return None


def choose_device(asked: str | None) -> str:
    """The device that was asked for, or else a GPU that works, or else the CPU."""
    if asked == "cpu":
        return "cpu"
    fault = _cuda_fault()
    if fault and asked:
        raise GaitError(f"{fault}; use --device cpu")
    if fault and torch.cuda.is_available():
        notices.warning(f"{fault}, so it trains on the CPU")
    return "cpu" if fault else "cuda"


def _has_bfloat16(device: str) -> bool:
    """Is bfloat16 native to the device? Emulated, it is slower than float32."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def _loss(bands: Tensor, centres: Tensor, identities: Tensor) -> Tensor:
    """Each band on its own must name the person, and must find their other clips in the batch."""
    bands = bands.transpose(0, 1)
    names = _SHARPNESS * bands @ normalize(centres, dim=1)
    naming = cross_entropy(
        names.flatten(0, 1), identities.repeat(BANDS), label_smoothing=_SMOOTHING
    )
    itself = torch.eye(len(identities), device=bands.device)
    fellows = normalize((identities[:, None] == identities).float() - itself, p=1)
    chances = (bands @ bands.mT / _TEMPERATURE - 1e4 * itself).log_softmax(2)
    return naming - (chances * fellows).sum(2).mean()


def learning_rate(done: float) -> float:
    """A linear rise, then half a cosine down to zero when `done` reaches one."""
    if done < _WARM_UP:
        return _RATE * done / _WARM_UP
    return _RATE * (1 + math.cos(math.pi * (done - _WARM_UP) / (1 - _WARM_UP))) / 2


class _Learner(nn.Module):
    """The layers, and what only training needs: a centre per identity, and the optimiser."""

    def __init__(self, walks: TrainingSet, seed: int, device: str) -> None:
        super().__init__()
        views = int(walks.views.max()) + 1
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.layers = Layers(WIDTHS, views, min(views, EXPERTS), DIMENSIONS)
            self.centres = nn.Parameter(0.1 * torch.randn(BANDS, DIMENSIONS, walks.identities))
        self.device, self.in_bfloat16 = device, _has_bfloat16(device)
        self.to(self.device)
        self.optimiser = torch.optim.AdamW(self.parameters(), weight_decay=_DECAY, fused=True)

    def step(self, clips: Image, identities: Ints, views: Ints, rate: float) -> None:
        pixels, who, seen_from = (
            torch.from_numpy(a).to(self.device) for a in (clips, identities, views)
        )
        moments = pixels.unflatten(3, (MOMENTS, 3)).permute(0, 3, 1, 2, 4).flatten(0, 1)
        precision = torch.bfloat16 if self.in_bfloat16 else torch.float32
        with torch.autocast(self.device, torch.bfloat16, enabled=self.in_bfloat16):
            maps = self.layers.maps(moments.to(precision).div_(255))
            means = maps.unflatten(0, (-1, MOMENTS)).mean(1)
            bands = self.layers.embed(means, one_hot(seen_from, len(self.layers.mixes)).float())
        viewing = cross_entropy(self.layers.view_scores(means.detach()), seen_from)
        self.optimiser.zero_grad()
        (_loss(bands, self.centres, who) + viewing).backward()
        self.optimiser.param_groups[0]["lr"] = rate
        self.optimiser.step()

    def arrays(self) -> dict[str, Floats]:
        tensors = self.state_dict()
        for name, parameter in self.named_parameters():
            tensors |= {
                f"{name}.{key}": self.optimiser.state[parameter][key] for key in _ADAM_STATE
            }
        return {name: tensor.cpu().numpy().copy() for name, tensor in tensors.items()}

    def restore(self, arrays: dict[str, Floats]) -> None:
        self.load_state_dict({name: torch.tensor(arrays[name]) for name in self.state_dict()})
        for name, parameter in self.named_parameters():
            state = self.optimiser.state[parameter]
            for key in _ADAM_STATE:
                # The fused optimiser needs its averages laid out in memory as their parameter is.
                like = parameter.sum() if key == "step" else parameter
                state[key] = torch.empty_like(like).copy_(torch.tensor(arrays[f"{name}.{key}"]))

    def network(self) -> Network:
        weights = {name: value.cpu().numpy() for name, value in self.layers.state_dict().items()}
        return Network(list(WIDTHS), weights | {"heads": weights["heads"].astype(np.float16)})


def train_network(
    walks: TrainingSet,
    minutes: float,
    seed: int,
    threads: int,
    device: str,
    start: Checkpoint | None,
    save: Callable[[Checkpoint], None],
    tick: Callable[[float], None],
) -> Network:
    """Go on from `start`, if any. `tick` is told the share that is done.

    The schedule follows the clock or the steps, whichever is further along.
    """
    _keep_freed_memory()
    learner = _Learner(walks, seed, device)
    step, seconds = (start.step, start.seconds) if start else (0, 0.0)
    if start:
        learner.restore(start.arrays)
    most_steps = math.ceil(MOST_PASSES * len(walks.lengths) / (PEOPLE * CLIPS))
    budget, saved, threads_before = 60 * minutes, seconds, torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        while (done := max(step / most_steps, seconds / budget)) < 1:
            began = monotonic()
            tick(done)
            if step % _TRIM_EVERY == 0:
                _release_freed_memory()
            if seconds - saved > min(SAVE_EVERY, budget / 10):
                save(Checkpoint(step, saved := seconds, learner.arrays()))
            learner.step(*walks.batch(seed, step), learning_rate(done))
            step, seconds = step + 1, seconds + monotonic() - began
    finally:
        torch.set_num_threads(threads_before)
    save(Checkpoint(step, seconds, learner.arrays()))
    tick(1)
    return learner.network()
