{{- /*
Helm starts this Job before the webhook's pod is ready, and --retry does not cover a refused connection.
*/ -}}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-probe
  annotations:
    helm.sh/hook: post-install
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: probe
          image: curlimages/curl:8.12.1
          command: [curl]
          args:
            - --silent
            - --show-error
            - --insecure
            - --retry
            - "30"
            - https://{{ .Release.Name }}-webhook.{{ .Release.Namespace }}.svc/healthz
          securityContext: {{- include "restricted" . | nindent 12 }}
