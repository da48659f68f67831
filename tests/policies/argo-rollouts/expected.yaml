target: argocd
needs:
  - {object: Rollout/shop, needs: [Service/stable, Service/canary, Deployment/shop]}
# A Rollout pauses in its normal life, so nothing makes Argo CD wait for it.
unchanged: true
findings: []
