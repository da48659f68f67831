apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: demo
  namespace: apps
spec:
  interval: 10m
  chartRef:
    kind: OCIRepository
    name: stored
  postRenderStrategy: combined
  postRenderers:
    - kustomize:
        patches:
          - target:
              group: batch
              kind: Job
              name: prepare
            patch: |
              # postrender/v1
              - {"op": "test", "path": "/metadata/annotations/helm.sh~1hook", "value": "pre-install"}
              - {"op": "test", "path": "/spec/template/spec/containers/0/name", "value": "prepare"}
              - {"op": "test", "path": "/spec/template/spec/containers/0/envFrom/0/configMapRef/name", "value": "settings"}
              - {"op": "add", "path": "/spec/template/spec/containers/0/envFrom/0/configMapRef/name", "value": "settings-hook-cc679763"}
              - {"op": "add", "path": "/parked", "value": []}
              - {"op": "move", "from": "/spec", "path": "/parked/0"}
          - patch: |
              # postrender/v1
              {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "prepare"}}
          - target:
              group: batch
              kind: Job
              name: prepare
            patch: |
              # postrender/v1
              - {"op": "move", "from": "/parked/0", "path": "/spec"}
              - {"op": "remove", "path": "/parked"}
          - target:
              group: batch
              kind: Job
              name: prepare
            patch: |
              # postrender/v1
              - {"op": "test", "path": "/metadata/annotations/helm.sh~1hook", "value": "pre-install"}
              - op: add
                path: /items
                value:
                  - {}
              - {"op": "copy", "from": "/apiVersion", "path": "/items/0/apiVersion"}
              - {"op": "copy", "from": "/kind", "path": "/items/0/kind"}
              - {"op": "copy", "from": "/metadata", "path": "/items/0/metadata"}
              - {"op": "move", "from": "/spec", "path": "/items/0/spec"}
              - {"op": "replace", "path": "/kind", "value": "List"}
              - {"op": "add", "path": "/items/-", "value": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings-hook-cc679763", "labels": {"postrender/role": "copy"}, "annotations": {"helm.sh/hook": "pre-install", "helm.sh/hook-weight": "-1", "helm.sh/hook-delete-policy": "before-hook-creation,hook-succeeded,hook-failed", "postrender/for": "ConfigMap/settings"}}, "data": {"run": "echo \u0024{HOME} \u0024$"}}}
              - op: add
                path: /items/-
                value:
                  apiVersion: postrender/v1
                  kind: MissingCarrier
                  metadata:
                    name: run-postrender-again
    - kustomize:
        patches:
          - patch: |
              # postrender/v1
              {"apiVersion": "postrender/v1", "kind": "MissingCarrier", "metadata": {"name": "run-postrender-again"}, "$patch": "delete"}
