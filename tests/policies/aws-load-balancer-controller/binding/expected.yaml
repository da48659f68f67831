target: argocd
namespace: ns
order:
- [Deployment/controller, TargetGroupBinding/web]
findings: []
