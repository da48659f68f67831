"""Settings that an option, a parameter or an annotation gives, and that win over every policy file."""

from collections.abc import Iterable

from postrender.errors import PostrenderError
from postrender.kube import Data
from postrender.policy.durations import seconds_in
from postrender.policy.format import OPT_IN


def enabling(lists: Iterable[str], place: str) -> Data:
    """Each of `lists` names one repair, or several with commas. `place` is for the message."""
    names = [name for given in lists for name in given.replace(",", " ").split()]
    for name in names:
        if name not in OPT_IN:
            raise PostrenderError(
                f"{place} names {name[:40]!r}, which is no repair. Use {', '.join(OPT_IN)}."
            )
    return dict.fromkeys(names, True)


def timing(duration: str | None, place: str) -> Data:
    if not duration:
        return {}
    if seconds_in(duration) is None:
        raise PostrenderError(
            f"{place} is {duration[:40]!r}. Write a duration as for Helm, such as 5m or 90s."
        )
    return {"timeout": duration}
