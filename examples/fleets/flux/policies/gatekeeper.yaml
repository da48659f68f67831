# The controller and its CRD, without templates or constraints.
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: gatekeeper
  namespace: gatekeeper-system
spec:
  interval: 10m
  chart:
    spec:
      chart: ./examples/policy-engine
      reconcileStrategy: Revision
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
  values:
    templates:
      enabled: false
    constraints:
      enabled: false
