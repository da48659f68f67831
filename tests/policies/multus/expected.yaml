target: argocd
needs:
  - {object: Job/probe, needs: [NetworkAttachmentDefinition/storage]}
objects:
  - {object: Job/probe, annotations: {argocd.argoproj.io/hook: Sync}}
findings: []
