"""The stages that build a model. Each takes values and returns a new one."""

import warnings
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from graphad.arrays import Array, few_of, positions_in, shuffled
from graphad.errors import GraphadWarning, InputError, SettingError, TrainingError
from graphad.evidence.likeness import ANOMALY_PART, NORMAL_PART
from graphad.model import trimming
from graphad.model.calibration import FEWEST_FOR_ONE_PERCENT, MOST_HELD_OUT, Calibration, pooled
from graphad.model.kind import Kind
from graphad.model.learning import choose_examples
from graphad.model.model import SCORING_BATCH, Model, new_head
from graphad.model.pile import Pile, estimated_calibration, normal_limit
from graphad.model.recipe import DEFAULT_METHOD
from graphad.model.referring import TYPICAL_RECORDS
from graphad.model.roster import Roster
from graphad.model.settings import Values
from graphad.model.splitting import Split, held_out_size, split_records
from graphad.model.summing import with_sums
from graphad.model.training_set import TrainingSet
from graphad.model.verdicts import Judged
from graphad.nn.batching import Batches, Packed
from graphad.nn.scoring import Head
from graphad.processes import requested_cluster, spread_over_cores
from graphad.progress import progress_bar

_SCORED_AT_ONCE = 4096
# The paper's heads of formats 1 and 2 cannot leave a record out, and fitted ones have short tails.
_IN_SAMPLE_MARGIN = 2


def split(kind: Kind, training: TrainingSet, settings: Values, judged: Judged) -> Split:
    """A record judged normal is never held out, and a known anomaly is on neither side."""
    size = settings["calibration_size"] or held_out_size(len(training))
    if size > len(training) - 3:
        raise SettingError(
            f"calibration_size {size:,} leaves too few of {len(training):,} records to train on"
        )
    wild = _slips(training)
    for row, text in wild.items():
        message = f"training record {row + 1}: {text}; it sets no scale and no threshold"
        warnings.warn(message, GraphadWarning, stacklevel=4)
    chosen = split_records(
        kind.groups(training, settings),
        training.identities,
        training.positions(np.array([*wild, *judged], int)),
        size,
        np.random.default_rng(settings["random_state"]),
    )
    is_open = _is_open(training, judged)
    chosen = Split(*(part[is_open[part]] for part in chosen))
    if not len(chosen.held_out):
        raise InputError(f"{training.name}: too few records without a verdict to calibrate on")
    check_variety(training, chosen.fitted)
    return chosen


def left_out_split(kind: Kind, training: TrainingSet, settings: Values, judged: Judged) -> Split:
    """Fit every record but the known anomalies, and calibrate on the first of them too.

    The order is that of a hash, so that neither the seed nor the input's order changes a score.
    """
    copy_numbers = pd.Series(training.identities).groupby(training.identities).cumcount().to_numpy()
    is_open = _is_open(training, judged)
    fitted = np.argsort(shuffled(training.identities + copy_numbers))
    fitted = fitted[(is_open & ((copy_numbers == 0) | (not kind.fits_one_copy)))[fitted]]
    check_variety(training, fitted)
    if (size := settings["calibration_size"]) and size > len(fitted):
        raise SettingError(
            f"calibration_size {size:,} is more than the {len(fitted):,} distinct records"
        )
    return Split(fitted, held_out=fitted[: size or MOST_HELD_OUT])


def _is_open(training: TrainingSet, judged: Judged) -> Array:
    """Mark the records that are no copy of a known anomaly."""
    anomalies = training.positions(np.array([row for row in judged if judged[row]], int))
    check_some_are_open(is_open := ~np.isin(training.identities, training.identities[anomalies]))
    return is_open


def _slips(training: TrainingSet) -> dict[int, str]:
    """The wild values, if few. One would set the threshold; many are a tail, and should."""
    return training.remarks.wild if len(training.remarks.wild) <= few_of(len(training)) else {}


def slip_positions(training: TrainingSet) -> Array:
    """Find the packed records whose wild values must set no threshold."""
    return training.positions(np.array([*_slips(training)], int))


def check_variety(training: TrainingSet, fitted: Array) -> None:
    # The first few nearly always differ, and hashing all of a large library takes a second.
    first = training.packed.take(fitted[:TYPICAL_RECORDS]).feature_hashes()
    if len(np.unique(first)) < 2 and len(np.unique(training.feature_hashes[fitted])) < 2:
        raise InputError("too few distinct records to learn from: nearly all are the same")


def learn_adapter(survey: TrainingSet, chosen: Split, verbose: bool) -> tuple[TrainingSet, Split]:
    """Learn from the fitted records alone, and pack again if that changes anything.

    The survey's adapter saw every record, but only to tell which are bad, and which are copies.
    """
    adapter = survey.adapter.learned(survey.records(np.sort(chosen.fitted)).samples)
    if adapter.schema() == survey.adapter.schema():
        return survey, chosen
    training = TrainingSet.of(survey.name, survey.block, adapter, verbose)
    chosen = Split(*(training.positions(survey.rows[part]) for part in chosen))
    if not len(chosen.held_out):
        raise InputError(f"{survey.name}: no held-out record has values like the others'")
    return training, chosen


def _fitted_head(
    model: Model, packed: Packed, fitted: Array, examples: Array
) -> tuple[Head, dict[str, Array]]:
    head = new_head(model.blueprint).to(model.device).double()
    with torch.no_grad():
        head.tally(Batches(packed, fitted, 4 * SCORING_BATCH, model.device))
        parts = {n: p.cpu().numpy() for n, p in head.fit(model.encodings(packed, examples)).items()}
    if not np.isfinite(list(parts.values())).all():
        raise TrainingError("training ended with scores that are NaN; lower the learning rate")
    return head, parts


def typical_examples(model: Model, packed: Packed, pile: Pile) -> Array:
    """Examples without the most unusual, so that similar anomalies cannot vouch for each other."""
    examples = choose_examples(packed, pile.members)
    share = model.kind.recipe(model.settings, model.adapter).suspect_share
    return examples[trimming.is_typical(model, packed, examples, pile.is_common[examples], share)]


def index_evidence(
    model: Model, training: TrainingSet, fitted: Array, examples: Array
) -> tuple[Model, dict[str, Array]]:
    """Give the model a head that counts over ``fitted`` and measures against ``examples``.

    Also return the terms of the examples' left-out scores.
    """
    model = with_sums(model, training, examples if model.settings["dirty"] else fitted)
    head, parts = _fitted_head(model, training.packed, fitted, examples)
    roster = Roster.of(training, fitted, examples, sum(parts.values()))
    roster = replace(roster, summed=model.roster.summed)
    typical = training.packed.take(examples[:TYPICAL_RECORDS])
    return replace(model, head=head, typical=typical, roster=roster), parts


def _without_own_verdicts(model: Model) -> Model:
    return replace(model, likeness=model.likeness and model.likeness.without_own_verdicts())


def enlist_examples(model: Model, training: TrainingSet, chosen: Split) -> Model:
    """Have the examples' left-out scores join the calibration, if too few records are held out."""
    if len(chosen.held_out) >= FEWEST_FOR_ONE_PERCENT or model.settings["calibration_size"]:
        return model
    wild = training.identities[slip_positions(training)]
    calibrating = np.setdiff1d(model.roster.examples, wild)
    return replace(model, roster=replace(model.roster, calibrating=calibrating))


def _calibrating_scores(model: Model) -> Array:
    """The left-out scores of the enlisted examples, less those since judged to be anomalies."""
    if not len(enlisted := np.setdiff1d(model.roster.calibrating, model.roster.anomalies)):
        return np.zeros(0)
    identities = model.typical.identities()
    chosen = np.flatnonzero(np.isin(identities, enlisted))
    return left_out_scores(_without_own_verdicts(model), model.typical, identities, chosen)[0]


def calibrate(model: Model, held_out: Packed, known: Mapping[str, Array] | None = None) -> Model:
    """``known`` are terms of the held-out records that have not changed."""
    identities = held_out.identities() if model.calibrates_left_out else None
    parts = _without_own_verdicts(model).parts(held_out, identities, known)
    terms = {name: part for name, part in parts.items() if name not in (ANOMALY_PART, NORMAL_PART)}
    scores = np.sum(list(parts.values()), 0)
    if len(left_out := _calibrating_scores(model)):
        is_left_out = model.whitens or model.settings["method"] == DEFAULT_METHOD
        scores = pooled(scores, left_out, margin=1 if is_left_out else _IN_SAMPLE_MARGIN)
    # An update leaves a model from before format 3 with the p-values that it had.
    extrapolates = model.calibration is None or model.calibration.extrapolates
    calibration = Calibration(np.sort(scores), extrapolates=extrapolates)
    return replace(model, calibration=calibration, held_out=held_out, held_out_terms=terms)


def _left_out(model: Model, records: tuple[Packed, Array]) -> Array:
    parts = model.parts(*records)
    return np.array([sum(parts.values()), parts.get(ANOMALY_PART, np.zeros(len(records[1])))])


def left_out_scores(model: Model, packed: Packed, identities: Array, chosen: Array) -> Array:
    """Two rows: the scores, and how much of each the known anomalies add."""

    def records(positions: Array) -> tuple[Packed, Array]:
        return packed.take(positions), identities[positions]

    runs = [chosen[at : at + _SCORED_AT_ONCE] for at in range(0, len(chosen), _SCORED_AT_ONCE)]
    if cluster := requested_cluster.get():
        results = cluster.map(_left_out, model, map(records, runs))
    else:
        results = spread_over_cores(lambda run: _left_out(model, records(run)), runs, len(chosen))
    found, verbose = [np.zeros((2, 0))], model.settings.get("verbose", False)
    with progress_bar("scoring", "records", verbose, len(chosen)) as bar:
        for scores in results:
            found.append(scores)
            bar.update(scores.shape[1])
    return np.concatenate(found, 1)


def score_training(model: Model, training: TrainingSet) -> tuple[Model, Array]:
    """Score the training records that indexing did not, each as if it had been left out.

    Also return the ``left_out_scores`` of all of them.
    """
    scores = np.array([model.roster.scores[training.rows], np.zeros(len(training))])
    # One of each set of copies is scored, and for choice one that has been already.
    order = np.argsort(np.isnan(scores[0]), kind="stable")
    _, first, record = np.unique(training.identities[order], True, True)
    waiting = np.sort(order[first][np.isnan(scores[0, order[first]])])
    scores[:, waiting] = left_out_scores(model, training.packed, training.identities, waiting)
    scores[:, order] = scores[:, order[first][record]]
    by_row = model.roster.scores.copy()
    by_row[training.rows] = scores[0]
    return replace(model, roster=replace(model.roster, scores=by_row)), scores


def estimate_calibration(
    model: Model, left_out: Array, identities: Array, is_common: Array
) -> Model:
    """Calibrate on the ``left_out_scores`` of the training records that are taken as normal."""
    is_open = np.ones(len(identities), bool)
    if verdicts := model.verdicts:
        normal = np.arange(verdicts.n_anomalies, len(verdicts.ids))
        unaided = left_out_scores(
            _without_own_verdicts(model), verdicts.packed, verdicts.identities, normal
        )
        places, left_out = positions_in(verdicts.identities[normal], identities), left_out.copy()
        left_out[:, places >= 0] = unaided[:, places[places >= 0]]
        is_open = ~np.isin(identities, verdicts.anomalies)
        check_some_are_open(is_open)
        if verdicts.n_anomalies:
            # What they lift can fill the gap before other anomalies, which would then seem normal.
            plain = left_out[0] - left_out[1]
            is_open &= plain <= normal_limit(plain[is_open], is_common[is_open])
    scores = left_out[0, is_open]
    is_tame = is_open & ~np.isin(identities, model.roster.wild)
    limit = normal_limit(left_out[0, is_tame], is_common[is_tame])
    calibration = estimated_calibration(scores, limit, model.settings["calibration_size"])
    count = round(model.counts["fitted"] * (scores <= limit).sum() / len(identities))
    return replace(model, calibration=calibration, counts={**model.counts, "normal": count})


def check_some_are_open(is_open: Array) -> None:
    if is_open.sum() < 2:
        raise InputError(
            "nearly every record has been judged an anomaly, so none is left as normal"
        )
