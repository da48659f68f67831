target: argocd
objects:
  - {object: SecretProviderClass/login, wave: -1}
  - {object: HTTPRoute/public, unchanged: true}
