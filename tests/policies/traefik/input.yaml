apiVersion: apps/v1
kind: Deployment
metadata: {name: proxy}
spec:
  template:
    spec:
      containers: [{name: main, image: "traefik:v3"}]
---
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata: {name: dashboard}
---
apiVersion: traefik.containo.us/v1alpha1
kind: Middleware
metadata: {name: compress}
---
# Behind a PostSync hook, Argo CD waits for every object.
apiVersion: batch/v1
kind: Job
metadata: {name: smoke, annotations: {helm.sh/hook: post-install}}
spec:
  template:
    spec:
      containers: [{name: main, image: "tool:1"}]
