"""Turns a rewrite into what Flux can apply: patches in a HelmRelease, and a chart with the added objects.

helmrelease -> values, charts -> preview (helm, kustomize) -> rewriting -> patches -> refreshing
"""
