"""The order between the releases of a repository, under helmfile, Flux or Argo CD.

A dialect reads the repository into a `model.Fleet`. `boundary` finds what its members need of each other,
`verdicts` holds that against the dialect's `timeline`, and the dialect writes what is missing.
"""
