"""What ``score`` and ``scan`` say when they end."""

from typing import Any

import click


def say_summary(summary: dict[str, Any]) -> None:
    rule = (
        "a false discovery rate of {fdr:g}"
        if summary["fdr"]
        else "a false-alarm rate of {false_alarm_rate:.3g}"
    )
    counts = "read {read:,}, scored {scored:,}, failed {failed:,}; flagged {flagged:,} at "
    click.echo("\n".join([*summary["input"], (counts + rule).format(**summary)]), err=True)
    for name, count in summary.get("removed", {}).items():
        click.echo(f"removed {count:,}: {summary['filters'][name]}", err=True)
    if issues := [
        f"{name} {count:,}" for name, count in summary.get("issues", {}).items() if count
    ]:
        click.echo(f"issues: {', '.join(issues)}", err=True)
    if summary["failed"]:
        click.echo(f"the first failure is {summary['first_error']}", err=True)
