target: argocd
order:
  - [Certificate/inner, Gateway/inner]
needs:
  - {object: HTTPRoute/shop, needs: [Gateway/inner, Service/shop]}
objects:
  - {object: HTTPRoute/shop, unchanged: true}
findings: []
