apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  template:
    spec:
      containers: [{name: main, image: "quay.io/jetstack/trust-manager:v0"}]
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: authority}
spec: {secretName: root-ca, issuerRef: {kind: ClusterIssuer, name: own}}
---
apiVersion: trust.cert-manager.io/v1alpha1
kind: Bundle
metadata: {name: roots}
spec: {sources: [{secret: {name: root-ca, key: ca.crt}}], target: {configMap: {key: ca.pem}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: register, annotations: {helm.sh/hook: pre-install}}
spec:
  template:
    spec:
      containers: [{name: main, image: "register:1"}]
      volumes: [{name: roots, configMap: {name: roots}}]
