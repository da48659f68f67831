---
apiVersion: batch/v1
kind: Job
metadata:
  name: patch
  annotations: {helm.sh/hook: post-install}
spec:
  template:
    metadata:
      labels: {app: patch}
    spec:
      containers:
      - name: main
        image: registry.k8s.io/ingress-nginx/kube-webhook-certgen:v1
        command: [patch, --webhook-name=guard, --apiservice-name=v1.metrics.example.com, --secret-name=tls]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hook}
spec:
  template:
    metadata:
      labels: {app: hook}
    spec:
      containers:
      - {name: main, image: 'app:1'}
---
apiVersion: v1
kind: Service
metadata: {name: hook}
spec:
  selector: {app: hook}
  ports:
  - {port: 443}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: guard}
webhooks:
- name: check.example.com
  clientConfig:
    service: {name: hook, namespace: ns}
  rules:
  - apiGroups: [example.com]
    apiVersions: ['*']
    operations: [CREATE]
    resources: [widgets]
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.metrics.example.com}
spec:
  group: metrics.example.com
  version: v1
  service: {name: hook, namespace: ns}
