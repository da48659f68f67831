apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}.worker
  namespace: {{ .Release.Namespace }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-migrate
  annotations:
    helm.sh/hook: post-install
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: migrate
          image: registry.example/app:1
      volumes:
        - name: scratch
          emptyDir: {}
