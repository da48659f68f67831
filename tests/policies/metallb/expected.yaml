target: argocd
namespace: ns
needs:
- object: DaemonSet/speaker
  needs: [Deployment/operator]
- object: L2Advertisement/local
  needs: [Deployment/operator]
- object: BGPPeer/router
  needs: [Secret/router]
unchanged: true
