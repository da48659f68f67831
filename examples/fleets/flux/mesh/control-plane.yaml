# An IstioOperator, on which the operator puts a finalizer.
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: control-plane
  namespace: istio-system
spec:
  interval: 10m
  chart:
    spec:
      chart: ./examples/fleets/charts/control-plane
      reconcileStrategy: Revision
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
