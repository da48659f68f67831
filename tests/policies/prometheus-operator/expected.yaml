target: argocd
namespace: ns
needs:
- object: Prometheus/main
  needs: [Deployment/operator, ServiceAccount/prometheus, Secret/scrapes]
unchanged: true
