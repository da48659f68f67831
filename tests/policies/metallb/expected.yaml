target: argocd
namespace: ns
needs:
- object: DaemonSet/speaker
  needs: [Deployment/operator]
- object: L2Advertisement/local
  needs: [IPAddressPool/pool, Deployment/operator]
unchanged: true
