target: argocd
namespace: ns
order:
- [Deployment/operator, IstioOperator/mesh]
findings: [no-teardown]
