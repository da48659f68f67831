{{- /*
Like most migration tools, this connects once and gives up.
*/ -}}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-migrate
  annotations:
    helm.sh/hook: post-install,post-upgrade
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: migrate
          image: curlimages/curl:8.12.1
          command:
            - sh
            - -c
            - echo 'CREATE TABLE orders ();' | nc -w 5 "${DATABASE%:*}" "${DATABASE#*:}"
          env:
            - name: DATABASE
              value: {{ .Release.Name }}-database:5432
          securityContext: {{- include "restricted" . | nindent 12 }}
