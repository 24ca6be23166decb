"""Say in words what a model is, and what it holds of its training data."""

from graphad.model.model import Model
from graphad.model.settings import Values, without_run_settings


def describe(model: Model, rate: float) -> list[str]:
    """Say what the model is, what it does with its input, and how it flags at this rate."""
    calibration = model.calibration
    return [
        f"model: {model.settings['method']} for {model.kind.name} input",
        *_describe_encoder(model),
        f"training records: {_describe_counts(model)}",
        *describe_verdicts(model),
        *(_describe_option(name, value) for name, value in model.read_options.items()),
        *model.adapter.describe(),
        f"calibration: scores above {calibration.threshold(rate):.4g} are flagged, at a "
        f"false-alarm rate of {calibration.attainable(rate):.3g}; {calibration.describe_floor()}",
        privacy_line(model),
    ]


def describe_file(model: Model, parameters: Values) -> list[str]:
    """Return the lines of ``inspect``, for a model and the settings that its user gave."""
    settings = without_run_settings(model.settings)
    listed = ", ".join(f"{name}={value}" for name, value in settings.items() if value is not None)
    return [*describe(model, parameters["false_alarm_rate"]), f"settings: {listed}"]


def describe_verdicts(model: Model) -> list[str]:
    if model.likeness is None:
        return []
    lines = ["verdicts: {:,.0f} anomaly, {:,.0f} normal".format(*model.likeness.counts.tolist())]
    if check := model.likeness.check:
        weight = f"{check.weight:.0%} of its full weight" if check.weight else "no weight"
        lines.append(
            f"lesson: with each known anomaly left out in turn, it alone finds them with an AUROC "
            f"of {check.of_lesson:.2f} (chance: 0.50; the plain score: {check.of_score:.2f}). "
            f"Allowing for how few they are, it joins the score with {weight}"
        )
    return lines


def _describe_option(name: str, value: object) -> str:
    flag = f"read with --{name.replace('_', '-')}"
    return flag if value is True else f"{flag} {value}"


def _describe_encoder(model: Model) -> list[str]:
    if not model.has_sums:
        return []
    start = "the paper's" if model.settings["preset"] else "not pretrained"
    if model.blueprint["encoder"]["type"] == "given":
        start = "your own"
    if weights := model.settings.get("pretrained"):
        start = "pretrained" if weights is True else f"pretrained, from {weights}"
    end = f"trained for {model.history[-1]['step']:,} steps" if model.history else "frozen"
    return [f"encoder: {start}, and {end}"]


def _describe_counts(model: Model) -> str:
    if model.calibrates_left_out:
        text = (
            "{fitted:,} fitted, {skipped:,} skipped; p-values come from the left-out scores of "
            "{calibrating:,}"
        )
    elif model.settings["dirty"]:
        text = (
            "{fitted:,} that may hold anomalies, {skipped:,} skipped; p-values are estimated from "
            "the {normal:,} taken as normal"
        )
    else:
        text = "{fitted:,} fitted, {held_out:,} held out, {skipped:,} skipped"
    return text.format(**model.counts)


def privacy_line(model: Model) -> str:
    """Say all that the model's file holds of its training data."""
    memory, only_sums = model.memory, model.blueprint.get("only_sums", False)
    held = memory.overview.describe(memory.library)
    n_whole = memory.count_whole_records(is_sample_held_out=model.calibrates_left_out)
    if n_whole:
        held += f", and {n_whole:,} whole records for updates"
    others = [] if only_sums else ["hashes and embeddings of training records"]
    # The paper's heads keep only a centre, but verdicts are compared with records under any head.
    terms = model.blueprint["head"].get("terms", {})
    has_reference = (bool(terms) and not only_sums) or model.likeness is not None
    if model.has_sums:
        width = len(model.network.whitening.total)
        has_reference &= model.kind.family != "molecules" or "fingerprint" in terms
        others.append(f"the sphere's sums, which can confirm any of up to {width:,} records")
    if has_reference and model.adapter.reference_contents:
        others.append(f"the reference set as {model.adapter.reference_contents}")
    others += model.adapter.summaries()
    besides = "also" if memory.overview.ids else "still"
    return f"privacy: the model holds {held}. It {besides} holds {'; '.join(others)}"
