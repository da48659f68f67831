# A webhook that needs its Certificates.
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: solver
  namespace: cert-manager
spec:
  interval: 10m
  chart:
    spec:
      chart: ./examples/fleets/charts/solver
      reconcileStrategy: Revision
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
