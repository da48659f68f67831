---
apiVersion: apps/v1
kind: Deployment
metadata: {name: injector}
spec:
  template:
    metadata:
      labels: {app: injector}
    spec:
      containers:
      - {name: main, image: 'hashicorp/vault-k8s:1'}
---
apiVersion: v1
kind: Service
metadata: {name: injector}
spec: {selector: {app: injector}, ports: [{port: 443}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: injector}
webhooks:
- name: inject.example.com
  failurePolicy: Ignore
  clientConfig: {service: {name: injector, namespace: ns}}
  rules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  template:
    metadata:
      annotations: {vault.hashicorp.com/agent-inject: 'true'}
    spec:
      containers:
      - {name: main, image: 'shop:1'}
