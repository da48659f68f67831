token: example-token
register:
  enabled: true
deregister:
  enabled: true
