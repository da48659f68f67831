# ConstraintTemplates, from which the controller makes more kinds.
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: templates
  namespace: gatekeeper-system
spec:
  interval: 10m
  chart:
    spec:
      chart: ./examples/fleets/charts/policy-templates
      reconcileStrategy: Revision
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
