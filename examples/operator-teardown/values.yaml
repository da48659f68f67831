# Each part can be a release of its own.
operator:
  enabled: true
controlPlane:
  enabled: true
