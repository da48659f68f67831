target: argocd
namespace: ns
needs:
- object: Prometheus/main
  needs: [Deployment/operator, ServiceAccount/prometheus]
unchanged: true
