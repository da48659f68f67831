# The API groups of the operators whose resources the release holds.
groups: []
components: [api, web, worker]
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 256Mi}
