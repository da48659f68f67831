target: argocd
needs:
  - {object: VerticalPodAutoscaler/shop, needs: [Deployment/recommender]}
unchanged: true
findings: []
