target: argocd
namespace: ns
order:
- [Deployment/operator, ScaledObject/worker]
needs:
- object: ScaledObject/worker
  needs: [Deployment/worker]
findings: []
