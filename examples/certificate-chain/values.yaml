# The chain of Issuers and Certificates, and the server that mounts its last Secret.
chain:
  enabled: true
# Register that server as an aggregated API.
apiService:
  enabled: true
# Ship the CRDs in templates/, as many operators do. Use it with --skip-crds.
crdsAsTemplates: false
