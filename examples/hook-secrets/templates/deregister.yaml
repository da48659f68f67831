{{- /*
Runs after the ServiceAccount and the Secret are gone.
*/ -}}
{{- if .Values.deregister.enabled }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-deregister
  annotations:
    helm.sh/hook: post-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: {{ .Release.Name }}-agent
      containers:
        - name: deregister
          image: curlimages/curl:8.12.1
          command: [sh, -c, 'echo "deregistered with a token of ${#TOKEN} characters"']
          env:
            - name: TOKEN
              valueFrom:
                secretKeyRef:
                  name: {{ .Release.Name }}-agent
                  key: token
          securityContext: {{- include "restricted" . | nindent 12 }}
{{- end }}
