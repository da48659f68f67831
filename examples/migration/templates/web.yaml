{{- /*
No field shows that the site needs its assets to be uploaded first, so an annotation says it.
*/ -}}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-assets
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: assets
          image: registry.example/shop-assets:1.0
          securityContext: {{- include "restricted" . | nindent 12 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-web
  annotations:
    postrender/needs: Job/{{ .Release.Name }}-assets
spec:
  selector:
    matchLabels:
      app: {{ .Release.Name }}-web
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}-web
    spec:
      containers:
        - name: web
          image: registry.example/shop:1.0
          securityContext: {{- include "restricted" . | nindent 12 }}
