target: argocd
namespace: ns
objects:
- object: Job/rel-db-migrations
  wave: 0
  annotations: {argocd.argoproj.io/hook: Sync}
- {object: Deployment/scheduler, unchanged: true}
findings: []
