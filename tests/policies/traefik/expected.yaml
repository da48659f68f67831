target: argocd
needs:
  - {object: IngressRoute/dashboard, needs: [Deployment/proxy]}
  - {object: Middleware/compress, needs: [Deployment/proxy]}
unchanged: true
findings: []
