# As it is before `postrender flux`. The chart is the folder that --chart-out writes.
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: demo
  namespace: demo
  annotations:
    postrender/enable: teardown
    # Read by `postrender fleet fix --patches` and scripts/flux-refresh.
    postrender/chart: examples/operator-teardown
    postrender/chart-out: charts/demo
spec:
  interval: 10m
  chart:
    spec:
      chart: ./charts/demo
      reconcileStrategy: Revision
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
  values:
    controlPlane:
      enabled: true
