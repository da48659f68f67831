{{- if .Values.crdsAsTemplates }}
{{ .Files.Get "crds/cert-manager.yaml" }}
{{- end }}
