apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  run: echo ${HOME} $$
---
apiVersion: batch/v1
kind: Job
metadata:
  name: prepare
  annotations:
    helm.sh/hook: pre-install
spec:
  backoffLimit: 1
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: prepare
          image: registry.example/app:1
          envFrom:
            - configMapRef:
                name: settings
