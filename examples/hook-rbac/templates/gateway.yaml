apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-gateway
spec:
  selector:
    matchLabels:
      app: {{ .Release.Name }}-gateway
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}-gateway
    spec:
      volumes:
        - name: tls
          secret:
            secretName: {{ .Release.Name }}-gateway-tls
      containers:
        - name: gateway
          image: registry.example/gateway:1.0
          volumeMounts:
            - name: tls
              mountPath: /tls
              readOnly: true
          securityContext: {{- include "restricted" . | nindent 12 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-gateway
spec:
  selector:
    app: {{ .Release.Name }}-gateway
  ports:
    - name: https
      port: 443
      targetPort: 8443
