target: argocd
order:
  - [Deployment/operator, GrafanaDashboard/orders]
  - [Grafana/main, Job/import]
needs:
  - {object: GrafanaDashboard/orders, needs: [ConfigMap/orders]}
findings: []
