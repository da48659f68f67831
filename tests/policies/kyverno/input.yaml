apiVersion: apps/v1
kind: Deployment
metadata: {name: admission}
spec:
  template:
    spec:
      containers: [{name: main, image: "kyverno/kyverno:v1"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cleanup}
spec:
  template:
    spec:
      containers: [{name: main, image: "kyverno/cleanup-controller:v1"}]
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: labels}
---
apiVersion: policies.kyverno.io/v1beta1
kind: ValidatingPolicy
metadata: {name: limits}
---
apiVersion: kyverno.io/v2
kind: ClusterCleanupPolicy
metadata: {name: stale}
---
# Behind a PostSync hook, Argo CD waits for every object.
apiVersion: batch/v1
kind: Job
metadata: {name: smoke, annotations: {helm.sh/hook: post-install}}
spec:
  template:
    spec:
      containers: [{name: main, image: "tool:1"}]
