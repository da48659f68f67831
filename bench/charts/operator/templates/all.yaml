apiVersion: v1
kind: ServiceAccount
{{ include "metadata" (list $ "manager") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "metadata" (list $ "manager") }}
rules:
  - apiGroups: [{{ .Values.group }}]
    resources: ["*"]
    verbs: [get, list, watch, update, patch]
  - apiGroups: ["", apps]
    resources: [secrets, services, statefulsets]
    verbs: [get, list, watch, create, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "metadata" (list $ "manager") }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .Release.Name }}-manager}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name }}-manager, namespace: {{ .Release.Namespace }}}
{{- range list "manager" "webhook" }}
---
apiVersion: apps/v1
kind: Deployment
{{ include "metadata" (list $ .) }}
spec:
  selector:
    matchLabels: {{- include "selector" (list $ .) | nindent 6 }}
  template:
    metadata:
      labels: {{- include "selector" (list $ .) | nindent 8 }}
    spec:
      serviceAccountName: {{ $.Release.Name }}-manager
      containers:
        - name: {{ . }}
          image: registry.example.com/{{ $.Release.Name }}:{{ $.Chart.AppVersion }}
          args: [{{ . }}, --leader-elect]
          readinessProbe:
            httpGet: {path: /readyz, port: 8081}
---
apiVersion: v1
kind: Service
{{ include "metadata" (list $ .) }}
spec:
  selector: {{- include "selector" (list $ .) | nindent 4 }}
  ports:
    - {port: 443, targetPort: 9443}
{{- end }}
{{- range list "Mutating" "Validating" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ . }}WebhookConfiguration
{{ include "metadata" (list $ "webhook") }}
webhooks:
  {{- range $.Values.kinds }}
  - name: {{ lower . }}.{{ $.Values.group }}
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service: {name: {{ $.Release.Name }}-webhook, namespace: {{ $.Release.Namespace }}}
    rules:
      - apiGroups: [{{ $.Values.group }}]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [{{ lower . }}s]
  {{- end }}
{{- end }}
{{- range .Values.kinds }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {{ lower . }}s.{{ $.Values.group }}
spec:
  group: {{ $.Values.group }}
  scope: Namespaced
  names: {kind: {{ . }}, plural: {{ lower . }}s}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                {{- range until 60 }}
                setting{{ . }}:
                  description: One of the settings that the operator passes on to the objects that it makes.
                  type: object
                  properties:
                    value:
                      type: string
                {{- end }}
{{- end }}
