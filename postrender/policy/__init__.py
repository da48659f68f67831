"""Policy files: their format, and what they say about an object."""

from postrender.policy.loading import load_policy
from postrender.policy.model import Policy
