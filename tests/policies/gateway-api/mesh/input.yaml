apiVersion: v1
kind: Service
metadata: {name: shop}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: inner}
spec:
  parentRefs: [{group: "", kind: Service, name: shop}, {name: edge}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {name: inner}
spec:
  parentRefs: [{group: core, kind: Service, name: shop}]
