apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-certgen
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
spec:
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: {{ .Release.Name }}-certgen
      containers:
        - name: certgen
          image: registry.example/ingress-nginx/kube-webhook-certgen:v1.5.2
          args:
            - create
            - --host={{ .Release.Name }}-gateway.{{ .Release.Namespace }}.svc
            - --namespace={{ .Release.Namespace }}
            - --secret-name={{ .Release.Name }}-gateway-tls
          securityContext: {{- include "restricted" . | nindent 12 }}
