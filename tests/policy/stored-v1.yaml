# A postrender/v1 policy as a user may have stored it. It must open, unchanged, in every release.
apiVersion: postrender/v1
kind: Policy
metadata: {name: stored}
settings:
  target: helm
  hookWeights: true
  syncWaves: true
  backoffLimit: true
  waits: true
  hookCopies: true
  gates: true
  deferral: true
  teardown: false
  hookBackoffLimit: 3
  probeBackoffLimit: 1
  waitSeconds: 100
  teardownSeconds: 100
  teardownOnTimeout: continue
  closingGateOnTimeout: fail
  leftovers: [{group: example.com, version: v1, kind: Widget, name: w, namespace: ns}]
  image: mirror.example/curl:8
  imagePullSecrets: [login]
  runAsUser: 0
  resources: {requests: {cpu: 5m}, limits: {memory: 32Mi}}
  nodeSelector: {pool: system}
  tolerations: [{operator: Exists}]
  meshInjection: {mesh.example/inject: ["yes"]}
  meshOptOut: {mesh.example/inject: "no"}
  cloudIdentities: [cloud.example/role]
  dataStorePorts: [5432]
kinds:
  - group: example.com
    kind: [Widget]
    when: {name: "*"}
    version: v1
    plural: widgets
    scope: Namespaced
    operator: {images: ["*/widgets:*"], until: ready}
    ready: Ready
    finalizer: true
    definedAtRunTime: false
    supportsPods: false
    viaIngress: {hosts: "{spec.hosts.*}", ifNeedHas: spec.http}
    needs: [{group: "", kind: Secret, name: "{spec.login|=login}", namespace: "{spec.from}", until: exists}]
    creates: [{kind: Service, name: "{metadata.name}-api", port: 80}]
    createsKind: {group: made.example.com, kind: "{spec.kind}"}
    suppliesCA: {name: "{--webhook|env:WEBHOOK}", namedBy: example.com/ca-from, to: {kind: APIService}}
rules:
  - name: everything
    match: {kind: Job, group: batch, name: "*", namespace: ns, labels: {a: b}, annotations: {c: d}, hook: true}
    exclude: {source: "*/tests/*", image: "busybox*", command: "sleep *"}
    needs:
      - {kind: StatefulSet, name: db, until: ready, wait: false}
      - {kind: Widget, group: example.com, version: v1, name: w, namespace: ns, condition: Ready}
      - {tcp: "cache.data.svc:6379"}
      - {http: "https://api.example.com/up"}
    backoffLimit: 2
    hookWeight: -1
    syncWave: 1
    skip: false
    teardown: true
    ignore: [{rule: job-ttl, reason: accepted}]
    patch:
      - {op: add, path: /spec/activeDeadlineSeconds, value: 600}
      - {op: copy, from: /metadata/labels, path: /spec/template/metadata/labels}
