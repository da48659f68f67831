# The operator moves for the Job's sake, and the dashboard, whose finalizer deletes it from Grafana, is spared.
target: argocd
order:
  - [Deployment/operator, GrafanaDashboard/orders]
  - [Grafana/main, Job/import]
needs:
  - {object: GrafanaDashboard/orders, needs: [ConfigMap/orders]}
findings: [left-behind]
