target: argocd
namespace: ns
needs:
- {object: Issuer/root, needs: [Deployment/operator]}
- {object: Certificate/tls, needs: [Issuer/root]}
- {object: Deployment/api, needs: [Certificate/tls]}
- object: APIService/v1.example.com
  needs: [Certificate/tls, Deployment/injector]
findings: []
