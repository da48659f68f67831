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
              kind: ServiceAccount
              name: demo\.worker
            patch: |
              # postrender/v1
              - {"op": "test", "path": "/metadata/namespace", "value": "apps"}
              - {"op": "test", "path": "/metadata/annotations/example.com~1team", "value": null}
              - {"op": "add", "path": "/metadata/annotations/example.com~1team", "value": "shop"}
          - patch: |
              # postrender/v1
              {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "demo.worker", "namespace": "apps"}}
          - target:
              group: batch
              kind: Job
              name: demo-migrate
            patch: |
              # postrender/v1
              - {"op": "test", "path": "/metadata/annotations/helm.sh~1hook", "value": "post-install"}
              - {"op": "test", "path": "/spec/backoffLimit", "value": null}
              - {"op": "add", "path": "/spec/backoffLimit", "value": 2}
              - {"op": "test", "path": "/spec/template/spec/containers/0/name", "value": "migrate"}
              - {"op": "test", "path": "/spec/template/spec/containers/0/args", "value": null}
              - {"op": "add", "path": "/spec/template/spec/containers/0/args", "value": ["\u0024{HOME} \u0024$"]}
              - {"op": "test", "path": "/spec/template/spec/initContainers", "value": null}
              - op: add
                path: /spec/template/spec/initContainers
                value:
                  - args:
                      - "on"
                      - "08"
                    image: registry.example/app:1
                    name: first
              - op: add
                path: /spec/template/spec/volumes/-
                value:
                  emptyDir: {}
                  name: extra
              - {"op": "add", "path": "/parked", "value": []}
              - {"op": "move", "from": "/spec", "path": "/parked/0"}
          - patch: |
              # postrender/v1
              {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "demo-migrate"}}
          - target:
              group: batch
              kind: Job
              name: demo-migrate
            patch: |
              # postrender/v1
              - {"op": "move", "from": "/parked/0", "path": "/spec"}
              - {"op": "remove", "path": "/parked"}
