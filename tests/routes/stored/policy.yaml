# Every edit is spelled out, so that the stored patches change with the format and with nothing else.
apiVersion: postrender/v1
kind: Policy
rules:
  - name: job
    match: {kind: Job}
    backoffLimit: 2
    patch:
      - op: add
        path: /spec/template/spec/initContainers
        value: [{name: first, image: "registry.example/app:1", args: ["on", "08"]}]
      - {op: add, path: /spec/template/spec/volumes/-, value: {name: extra, emptyDir: {}}}
      - {op: add, path: /spec/template/spec/containers/0/args, value: ["${HOME} $$"]}
  - name: account
    match: {kind: ServiceAccount}
    patch:
      - {op: add, path: /metadata/annotations, value: {example.com/team: shop}}
