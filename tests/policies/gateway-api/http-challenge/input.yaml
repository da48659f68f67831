apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: public}
spec: {secretName: public-tls, dnsNames: [shop.example.com], issuerRef: {kind: ClusterIssuer, name: shared}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: public}
spec:
  gatewayClassName: shared
  listeners: [{name: https, port: 443, protocol: HTTPS, tls: {certificateRefs: [{name: public-tls}]}}]
---
# Behind a PostSync hook, Argo CD waits for every object.
apiVersion: batch/v1
kind: Job
metadata: {name: smoke, annotations: {helm.sh/hook: post-install}}
spec:
  template:
    spec:
      containers: [{name: main, image: "tool:1"}]
