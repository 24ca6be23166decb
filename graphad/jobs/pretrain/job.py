"""``pretrain``: from a library of molecules to a file of encoder weights."""

import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from graphad.dataset import Dataset
from graphad.errors import GraphadError, SettingError
from graphad.jobs.pretrain.corpus import Corpus
from graphad.jobs.pretrain.steps import Course, Trainer
from graphad.jobs.pretrain.targets import PROPERTIES
from graphad.jobs.read import open_records
from graphad.jobs.run.context import check_counts
from graphad.jobs.run.outputs import check_outputs
from graphad.kinds import KINDS
from graphad.kinds.molecule.recipe import encoder_shape
from graphad.model.settings import check_settings, seed_of
from graphad.nn.molecule_encoder import MoleculeEncoder
from graphad.nn.weights import Weights
from graphad.readers.source import ReadOptions
from graphad.support.devices import resolve_device, seeded
from graphad.support.files import Location
from graphad.support.parallel import Workers
from graphad.support.progress import progress_bar

_SECONDS_BETWEEN_CHECKPOINTS = 30
_SMALLEST_BATCH, _NARROWEST = 8, 4
_LAST_LOSSES = 100


def pretrain(
    data: Any,
    output: Location,
    *,
    exclude: Any = None,
    steps: int = 12_000,
    batch_size: int = 64,
    hidden_dim: int | None = None,
    layers: int | None = None,
    resume: bool = False,
    workers: int | None = None,
    device: str = "auto",
    random_state: int = 0,
    verbose: bool = False,
    **read_options: Any,
) -> dict[str, Any]:
    """Do what ``graphad pretrain`` does, and return the counts that it saves with the weights.

    ``MoleculeDetector(pretrained=output)`` then uses them in place of the shipped ones.

    Parameters
    ----------
    exclude
        Molecules that the encoder must never see, such as a test set.
    resume
        Go on from ``OUTPUT.partial``, which a stopped run leaves.
    read_options
        Those of ``graphad.read``, for ``data``.
    """
    check_settings({"false_alarm_rate": 0.01, "hidden_dim": hidden_dim, "layers": layers})
    for name, value, least in (("steps", steps, 1), ("batch_size", batch_size, _SMALLEST_BATCH)):
        if not isinstance(value, int) or value < least:
            raise SettingError(f"{name} must be a whole number from {least}, not {value!r}")
    if hidden_dim is not None and hidden_dim < _NARROWEST:
        raise SettingError(
            f"hidden_dim must be at least {_NARROWEST} to pretrain, not {hidden_dim}"
        )
    if str(output) == "-":
        raise SettingError("pretraining keeps a checkpoint beside its output, so name a file")
    check_counts(workers=workers)
    checkpoint, options = Path(f"{output}.partial"), ReadOptions(**read_options)
    check_outputs([output, checkpoint], [data, exclude], options)
    if checkpoint.exists() and not resume:
        raise GraphadError(f"{checkpoint}: a stopped run left this; use --resume, or delete it")
    course, place = Course(steps, batch_size, seed_of(random_state)), resolve_device(device)
    library = Dataset.of(*open_records(data, options, KINDS["molecule"]))
    barred = None
    if exclude is not None:
        barred = Dataset.of(*open_records(exclude, ReadOptions(), KINDS["molecule"])).block
    corpus = Corpus.of(library.name, library.block, barred, course.seed, Workers(workers), verbose)

    shape = encoder_shape(hidden_dim, layers) | {"n_properties": len(PROPERTIES)}
    history = asdict(course) | {
        "read": len(library),
        "molecules": corpus.n_molecules,
        "edited_copies": len(corpus.originals),
        "pool_sha256": corpus.digest,
    }
    with seeded(course.seed, place):
        encoder = MoleculeEncoder(mutual_information=True, **shape).to(place)
        trainer = Trainer(encoder, corpus, course)
    if checkpoint.exists():
        saved = Weights.load(checkpoint, "delete it to start again")
        if "step" not in saved.tensors:
            raise GraphadError(
                f"{checkpoint}: these are finished weights; move them to start again"
            )
        if (saved.shape, saved.history) != (shape, history):
            raise GraphadError(
                f"{checkpoint}: the molecules or settings have changed; delete it to start again"
            )
        trainer.restore(saved.tensors)
    _train(trainer, Weights(shape, history, {}), checkpoint, verbose)
    trainer.finish()
    Weights(shape, history, trainer.encoder.state_dict()).halved().save(output)
    checkpoint.unlink(missing_ok=True)
    return history


def _train(trainer: Trainer, about: Weights, checkpoint: Path, verbose: bool) -> None:
    saved_at, losses = time.monotonic(), []
    with progress_bar("pretraining", "steps", verbose, trainer.course.steps) as bar:
        bar.update(trainer.step)
        for loss in trainer:
            losses.append(loss)
            if len(losses) == _LAST_LOSSES:
                bar.set_postfix(loss=f"{torch.stack(losses).mean():.3f}", refresh=False)
                losses = []
            bar.update()
            if time.monotonic() - saved_at >= _SECONDS_BETWEEN_CHECKPOINTS:
                about._replace(tensors=trainer.state()).save(checkpoint)
                saved_at = time.monotonic()
