# Objects of those kinds.
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: constraints
  namespace: gatekeeper-system
spec:
  interval: 10m
  chart:
    spec:
      chart: ./examples/fleets/charts/constraints
      reconcileStrategy: Revision
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
