{{- define "restricted" -}}
{runAsNonRoot: true, runAsUser: 1000, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      initContainers:
        - name: wait
          image: registry.example/kubectl:1
          command: [kubectl, wait, --for=condition=complete, job/migrate]
          securityContext: {{ include "restricted" . }}
      containers:
        - name: main
          image: registry.example/web:{{ .Values.version }}
          securityContext: {{ include "restricted" . }}
---
apiVersion: v1
kind: Secret
metadata:
  name: root
  annotations:
    helm.sh/hook: post-install,post-upgrade
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: hook-succeeded
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations:
    helm.sh/hook: post-install,post-upgrade
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: registry.example/web:{{ .Values.version }}
          envFrom: [{secretRef: {name: root}}]
          securityContext: {{ include "restricted" . }}
