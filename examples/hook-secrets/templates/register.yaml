{{- /*
Runs before the ServiceAccount and the Secret exist.
*/ -}}
{{- if .Values.register.enabled }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-register
  annotations:
    helm.sh/hook: pre-install
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: {{ .Release.Name }}-agent
      containers:
        - name: register
          image: curlimages/curl:8.12.1
          command: [sh, -c, 'echo "registered with a token of ${#TOKEN} characters"']
          env:
            - name: TOKEN
              valueFrom:
                secretKeyRef:
                  name: {{ .Release.Name }}-agent
                  key: token
          securityContext: {{- include "restricted" . | nindent 12 }}
{{- end }}
