target: argocd
namespace: ns
needs:
- object: Deployment/gateway
  needs: [Job/certgen]
- object: MutatingWebhookConfiguration/envoy-gateway-topology-injector.ns
  needs: [Job/certgen]
findings: []
