{{- if .Values.chain.enabled }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-server
spec:
  selector:
    matchLabels:
      app: {{ .Release.Name }}-server
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}-server
    spec:
      volumes:
        - name: tls
          secret:
            secretName: {{ .Release.Name }}-server-tls
      containers:
        - name: server
          image: registry.k8s.io/pause:3.10
          volumeMounts:
            - name: tls
              mountPath: /tls
              readOnly: true
          securityContext: {{- include "restricted" . | nindent 12 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-server
spec:
  selector:
    app: {{ .Release.Name }}-server
  ports:
    - name: https
      port: 443
      targetPort: 8443
{{- if .Values.apiService.enabled }}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1alpha1.solver.example.com
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ .Release.Name }}-server
spec:
  group: solver.example.com
  version: v1alpha1
  groupPriorityMinimum: 1000
  versionPriority: 15
  service:
    name: {{ .Release.Name }}-server
    namespace: {{ .Release.Namespace }}
{{- end }}
{{- end }}
