target: argocd
namespace: ns
order:
- [Deployment/operator, SealedSecret/login, Deployment/web]
findings: []
