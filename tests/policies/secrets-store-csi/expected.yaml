target: argocd
objects:
  - {object: Job/migrate, annotations: {argocd.argoproj.io/hook: Sync}}
needs:
  - {object: SecretProviderClass/login, needs: [DaemonSet/driver]}
findings: []
