target: argocd
namespace: ns
order:
- [Deployment/operator, Issuer/root, Certificate/tls, Deployment/api]
needs:
- object: APIService/v1.example.com
  needs: [Certificate/tls, Deployment/injector]
findings: []
