apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  template:
    spec:
      containers: [{name: main, image: "victoriametrics/operator:v0"}]
---
apiVersion: bitnami.com/v1alpha1
kind: SealedSecret
metadata: {name: routes}
---
apiVersion: operator.victoriametrics.com/v1beta1
kind: VMAlertmanager
metadata: {name: alerts}
spec: {configSecret: routes}
---
apiVersion: operator.victoriametrics.com/v1beta1
kind: VMRule
metadata: {name: disk}
---
# Behind a PostSync hook, Argo CD waits for every object.
apiVersion: batch/v1
kind: Job
metadata: {name: smoke, annotations: {helm.sh/hook: post-install}}
spec:
  template:
    spec:
      containers: [{name: main, image: "smoke:1"}]
