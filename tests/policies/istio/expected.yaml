target: argocd
namespace: ns
order:
- [Deployment/operator, IstioOperator/mesh]
findings: []
