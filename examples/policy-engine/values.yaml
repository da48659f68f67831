# Each part can be a release of its own.
controller:
  enabled: true
templates:
  enabled: true
constraints:
  enabled: true
  # The label that every Namespace must have.
  requiredLabel: owner
