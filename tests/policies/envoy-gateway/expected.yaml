target: argocd
namespace: ns
needs:
- object: Deployment/gateway
  needs: [Job/certgen]
findings: []
