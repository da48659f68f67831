# A small shop, as `helm template` would print it. `make demo` shows what postrender makes of it.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: shop-migrate
  annotations:
    helm.sh/hook: post-install,post-upgrade
---
apiVersion: batch/v1
kind: Job
metadata:
  name: shop-migrate
  annotations:
    helm.sh/hook: post-install,post-upgrade
spec:
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: shop-migrate
      containers:
        - name: migrate
          image: docker.io/library/postgres:18
          command: [psql, "postgres://shop@shop-db:5432/shop", --command, "create table if not exists orders ()"]
---
apiVersion: v1
kind: Service
metadata:
  name: shop-db
spec:
  selector:
    app: shop-db
  ports:
    - port: 5432
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: shop-db
spec:
  serviceName: shop-db
  selector:
    matchLabels:
      app: shop-db
  template:
    metadata:
      labels:
        app: shop-db
    spec:
      containers:
        - name: postgres
          image: docker.io/library/postgres:18
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: shop
spec:
  secretName: shop-tls
  dnsNames: [shop.example.svc]
  issuerRef:
    kind: ClusterIssuer
    name: internal
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  selector:
    matchLabels:
      app: shop
  template:
    metadata:
      labels:
        app: shop
    spec:
      containers:
        - name: web
          image: registry.example/shop:1.0
          volumeMounts:
            - name: tls
              mountPath: /tls
      volumes:
        - name: tls
          secret:
            secretName: shop-tls
