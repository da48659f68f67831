# The operator and its CRD.
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: operator
  namespace: istio-system
spec:
  interval: 10m
  chart:
    spec:
      chart: ./examples/operator-teardown
      reconcileStrategy: Revision
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
  values:
    controlPlane:
      enabled: false
