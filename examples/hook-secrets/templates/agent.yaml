apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}-agent
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-agent
data:
  token: {{ .Values.token | b64enc | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-agent
spec:
  selector:
    matchLabels:
      app: {{ .Release.Name }}-agent
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}-agent
    spec:
      serviceAccountName: {{ .Release.Name }}-agent
      containers:
        - name: agent
          image: registry.k8s.io/pause:3.10
          env:
            - name: TOKEN
              valueFrom:
                secretKeyRef:
                  name: {{ .Release.Name }}-agent
                  key: token
          securityContext: {{- include "restricted" . | nindent 12 }}
