target: argocd
objects:
  - {object: SecurityContextConstraints/privileged-agent, wave: -1}
  - {object: HTTPRoute/public, unchanged: true}
