"""Kubernetes objects as the rest of the program sees them. Nothing here knows a policy or a deployer."""
