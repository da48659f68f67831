---
apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  template:
    metadata:
      labels: {app: operator}
    spec:
      containers:
      - {name: main, image: 'quay.io/jetstack/cert-manager-controller:v1'}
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
      - {name: main, image: 'quay.io/jetstack/cert-manager-cainjector:v1'}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: root}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: tls}
spec:
  secretName: tls
  issuerRef: {name: root}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  template:
    metadata:
      labels: {app: api}
    spec:
      containers:
      - {name: main, image: 'app:1'}
      volumes:
      - name: tls
        secret: {secretName: tls}
---
apiVersion: v1
kind: Service
metadata: {name: api}
spec:
  selector: {app: api}
  ports:
  - {port: 443}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1.example.com
  annotations: {cert-manager.io/inject-ca-from: ns/tls}
spec:
  service: {name: api, namespace: ns}
