target: helm
namespace: ns
objects:
- object: CiliumLoadBalancerIPPool/public
  annotations: {helm.sh/hook: "post-install,post-upgrade,post-rollback"}
findings: [left-behind]
