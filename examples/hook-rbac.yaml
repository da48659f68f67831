---
# Source: hook-rbac/templates/gateway.yaml
apiVersion: v1
kind: Service
metadata:
  name: demo-gateway
spec:
  selector:
    app: demo-gateway
  ports:
    - name: https
      port: 443
      targetPort: 8443

---
# Source: hook-rbac/templates/gateway.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: demo-gateway
spec:
  selector:
    matchLabels:
      app: demo-gateway
  template:
    metadata:
      labels:
        app: demo-gateway
    spec:
      volumes:
        - name: tls
          secret:
            secretName: demo-gateway-tls
      containers:
        - name: gateway
          image: registry.example/gateway:1.0
          volumeMounts:
            - name: tls
              mountPath: /tls
              readOnly: true
          securityContext:
            runAsNonRoot: true
            runAsUser: 1000
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
---
# Source: hook-rbac/templates/certgen-rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: demo-certgen
  annotations:
    helm.sh/hook: pre-install
---
# Source: hook-rbac/templates/certgen-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: demo-certgen
  annotations:
    helm.sh/hook: pre-install
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, create]
---
# Source: hook-rbac/templates/certgen-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: demo-certgen
  annotations:
    helm.sh/hook: pre-install
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: demo-certgen
subjects:
  - kind: ServiceAccount
    name: demo-certgen
    namespace: demo

---
# Source: hook-rbac/templates/certgen.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: demo-certgen
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
spec:
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: demo-certgen
      containers:
        - name: certgen
          image: registry.example/ingress-nginx/kube-webhook-certgen:v1.5.2
          args:
            - create
            - --host=demo-gateway.demo.svc
            - --namespace=demo
            - --secret-name=demo-gateway-tls
          securityContext:
            runAsNonRoot: true
            runAsUser: 1000
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}

