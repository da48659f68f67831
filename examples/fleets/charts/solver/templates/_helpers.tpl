{{/* A container's security context that passes the "restricted" Pod Security level. */}}
{{- define "restricted" -}}
runAsNonRoot: true
runAsUser: 1000
allowPrivilegeEscalation: false
capabilities: {drop: [ALL]}
seccompProfile: {type: RuntimeDefault}
{{- end }}
