---
apiVersion: batch/v1
kind: Job
metadata:
  name: certgen
  annotations: {helm.sh/hook: pre-install}
spec:
  template:
    metadata:
      labels: {app: certgen}
    spec:
      containers:
      - name: main
        image: app:1
        command: [envoy-gateway, certgen]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gateway}
spec:
  template:
    metadata:
      labels: {app: gateway}
    spec:
      containers:
      - {name: main, image: 'app:1'}
      volumes:
      - name: envoy-gateway
        secret: {secretName: envoy-gateway}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: envoy-gateway-topology-injector.ns
  annotations: {helm.sh/hook: pre-install, helm.sh/hook-weight: '-1'}
webhooks:
- name: topology.example.com
  failurePolicy: Ignore
  clientConfig:
    service: {name: gateway, namespace: ns}
