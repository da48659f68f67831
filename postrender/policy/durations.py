"""Durations as Helm and Flux write them, such as 5m or 1h30m."""

import re

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_PART = r"([0-9]{1,9}(?:\.[0-9]{1,9})?)(ms|s|m|h)"
DURATION = f"(?:{_PART})+"


def seconds_in(duration: str) -> float | None:
    """None for anything that is no duration."""
    if not re.fullmatch(DURATION, duration):
        return None
    return sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, duration))
