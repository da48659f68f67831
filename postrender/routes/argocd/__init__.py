"""The config management plugin: an Application's environment in, a rewritten chart out."""

from postrender.routes.argocd.generating import generate

__all__ = ["generate"]
