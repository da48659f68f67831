"""What happens to an object while something that it needs is missing."""

from typing import Literal

Consequence = Literal[
    "unknown kind",  # The API server does not know its kind.
    "rejected",  # The API server refuses it.
    "waits",  # It is held back, and goes on by itself.
    "crashes",  # Its pod starts, and fails.
    "fails",  # Somebody has stated the need, and so it must be met.
    "impaired",  # It runs, and may never miss what it lacks.
    "unserved",  # The requests that it passes on fail.
    "untended",  # Nothing acts on it.
    "nothing",
]
