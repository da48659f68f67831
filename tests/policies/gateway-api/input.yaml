apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: inner}
spec: {secretName: inner-tls, dnsNames: [shop.internal], issuerRef: {kind: ClusterIssuer, name: shared}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: inner}
spec:
  gatewayClassName: shared
  listeners: [{name: https, port: 443, protocol: HTTPS, tls: {certificateRefs: [{name: inner-tls}]}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: shop}
spec:
  parentRefs: [{name: inner}]
  rules: [{backendRefs: [{name: shop, port: 80}]}]
---
apiVersion: v1
kind: Service
metadata: {name: shop}
spec: {ports: [{port: 80}]}
---
# Behind a PostSync hook, Argo CD waits for every object.
apiVersion: batch/v1
kind: Job
metadata: {name: smoke, annotations: {helm.sh/hook: post-install}}
spec:
  template:
    spec:
      containers: [{name: main, image: "tool:1"}]
