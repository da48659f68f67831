# As it is before `postrender flux --inline-objects`. The chart is the upstream one, and stays as it is.
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: mesh
  namespace: mesh
  annotations:
    postrender/enable: teardown
spec:
  interval: 10m
  chart:
    spec:
      chart: ./examples/operator-teardown
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
