target: argocd
order:
  - [ObjectBucketClaim/uploads, Job/seed]
needs:
  - {object: Deployment/shop, needs: [CephObjectStoreUser/shop]}
findings: []
