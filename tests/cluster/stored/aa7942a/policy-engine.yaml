# What commit aa7942a wrote for examples/policy-engine, as release demo in namespace stored, with target helm.
---
# Source: policy-engine/templates/controller.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: demo-controller
---
# Source: policy-engine/templates/controller.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: demo-controller
rules:
  - apiGroups: [templates.gatekeeper.sh, constraints.gatekeeper.sh]
    resources: ["*"]
    verbs: [get, list, watch, update, patch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch, create, delete]
---
# Source: policy-engine/templates/controller.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: demo-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: demo-controller
subjects:
  - kind: ServiceAccount
    name: demo-controller
    namespace: stored
---
# Source: policy-engine/templates/controller.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: demo-controller
spec:
  selector:
    matchLabels:
      app: demo-controller
  template:
    metadata:
      labels:
        app: demo-controller
    spec:
      serviceAccountName: demo-controller
      containers:
        - name: controller
          image: registry.example/openpolicyagent/gatekeeper:v3.19.0
          securityContext:
            runAsNonRoot: true
            runAsUser: 1000
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}

---
# Source: policy-engine/templates/constraint-templates.yaml
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: requiredlabel
spec:
  crd:
    spec:
      names:
        kind: RequiredLabel
      validation:
        openAPIV3Schema:
          type: object
          properties:
            label: {type: string}
  targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package requiredlabel
        violation[{"msg": "a required label is missing"}] {
          not input.review.object.metadata.labels[input.parameters.label]
        }
---
# Source: policy-engine/templates/constraint-templates.yaml
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: nolatesttag
spec:
  crd:
    spec:
      names:
        kind: NoLatestTag
  targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package nolatesttag
        violation[{"msg": "pin the image to a version"}] {
          endswith(input.review.object.spec.containers[_].image, ":latest")
        }

---
# Source: policy-engine/templates/constraints.yaml
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: NoLatestTag
metadata:
  name: images-are-pinned
  annotations:
    helm.sh/hook: post-install,post-upgrade,post-rollback
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: never
    postrender/deferred: demo-controller-release-66888628
    postrender/deferred-with: set-94de772c0340
spec:
  enforcementAction: warn
  match:
    kinds:
      - apiGroups: [""]
        kinds: [Pod]

---
# Source: policy-engine/templates/constraints.yaml
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: RequiredLabel
metadata:
  name: namespaces-have-an-owner
  annotations:
    helm.sh/hook: post-install,post-upgrade,post-rollback
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: never
    postrender/deferred: demo-controller-release-66888628
    postrender/deferred-with: set-94de772c0340
spec:
  enforcementAction: warn
  match:
    kinds:
      - apiGroups: [""]
        kinds: [Namespace]
  parameters:
    label: "owner"
---
# Source: postrender
apiVersion: v1
kind: ServiceAccount
metadata:
  name: images-are-pinned-gate1-2004bd7f
  namespace: stored
  labels:
    postrender/role: gate
  annotations:
    helm.sh/hook: post-install,post-upgrade,post-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-weight: "-3"
---
# Source: postrender
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: images-are-pinned-gate1-2004bd7f
  labels:
    postrender/role: gate
  annotations:
    helm.sh/hook: post-install,post-upgrade,post-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-weight: "-3"
rules:
  - apiGroups:
      - apiextensions.k8s.io
    resources:
      - customresourcedefinitions
    resourceNames:
      - nolatesttag.constraints.gatekeeper.sh
      - requiredlabel.constraints.gatekeeper.sh
    verbs:
      - get
---
# Source: postrender
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: images-are-pinned-gate1-2004bd7f
  labels:
    postrender/role: gate
  annotations:
    helm.sh/hook: post-install,post-upgrade,post-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-weight: "-3"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: images-are-pinned-gate1-2004bd7f
subjects:
  - kind: ServiceAccount
    name: images-are-pinned-gate1-2004bd7f
    namespace: stored
---
# Source: postrender
apiVersion: batch/v1
kind: Job
metadata:
  name: images-are-pinned-gate1-2004bd7f
  namespace: stored
  labels:
    postrender/role: gate
  annotations:
    helm.sh/hook: post-install,post-upgrade,post-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-weight: "-2"
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 295
  ttlSecondsAfterFinished: 3600
  template:
    metadata:
      labels:
        postrender/role: gate
        sidecar.istio.io/inject: "false"
        linkerd.io/inject: disabled
        kuma.io/sidecar-injection: disabled
        consul.hashicorp.com/connect-inject: "false"
      annotations:
        sidecar.istio.io/inject: "false"
        linkerd.io/inject: disabled
        kuma.io/sidecar-injection: disabled
        consul.hashicorp.com/connect-inject: "false"
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: postrender-wait
          image: docker.io/curlimages/curl:8.16.0
          command:
            - sh
            - -c
            - |
              requests() {
                host=$KUBERNETES_SERVICE_HOST; case $host in *:*) host="[$host]";; esac
                awk -v root="https://$host:$KUBERNETES_SERVICE_PORT" -v as="$1" -v files=/var/run/postrender '
                  BEGIN {getline token < (files "/token"); if (as) as = ";g=meta.k8s.io;v=v1;as=PartialObject" as}
                  NR > 1 {print "next"}
                  {print "request " $1 "\nurl " root $2 "\ngloboff\nsilent\nmax-time 10\nnoproxy *"
                    print "cacert " files "/ca.crt\nheader Accept:application/yaml" as
                    print "header \"Authorization: Bearer " token "\""
                    print "write-out \"\\nHTTP %{http_code} " $2 "\\n\""}
                  $3 {print "output /dev/null\nheader Content-Type:application/" $3 "\ndata " $4}' |
                  curl --fail-early $2 -K - 2>/dev/null
              }
              fetch() {
                body=$(echo "GET $1" | requests "$2"); seen=$(printf '%s' "$body" | tail -n 1 | cut -c1-8)
                [ "$seen" = 'HTTP 200' ]
              }
              has() { printf '%s' "$body" | grep -q "$1"; }
              holds() {
                printf '%s' "$body" | awk -v type="$1" '/^[a-z]/ {top = $1} /^  [a-z]/ {key = $1} /^  - / {yes = old = 0}
                  top == "metadata:" && /^  generation:/ {generation = $2} top key != "status:conditions:" {next}
                  /^  [- ] observedGeneration:/ && $NF < generation {old = 1} /^  [- ] status: "True"/ {yes = !old}
                  /^  [- ] type: / && $NF == type && yes {found = 1} END {exit !found}'
              }
              is_current() {
                seen='an earlier revision is still running'
                printf '%s' "$body" | awk '/^[a-z]/ {top = $1} /^  [a-z]/ {at[top $1] = $2 + 0}
                  /^apiVersion: apps/ {rolls = 1} /^kind: ReplicaSet|^    type: OnDelete|^      partition: [1-9]/ {held = 1}
                  END {saw = at["status:observedGeneration:"]
                    new = at["status:updatedReplicas:"] + at["status:updatedNumberScheduled:"]
                    want = at["spec:replicas:"] + at["status:desiredNumberScheduled:"]
                    rolling = rolls && !held && (new < want || new < at["status:replicas:"])
                    exit rolling || (saw || rolls) && saw < at["metadata:generation:"]}'
              }
              try_condition() { fetch "$1" && seen='not True' && holds "$(echo "$2" | cut -d= -f2)" && is_current; }
              end=$(($(date +%s) + $1)); shift
              while [ $# -gt 1 ]; do
                echo "postrender: waiting for $1 $2"; seen='no time was left'
                until [ "$(date +%s)" -le $end ] && "try_$(echo "$1" | cut -d= -f1)" "$2" "$1"; do
                  if [ "$(date +%s)" -ge $end ]; then
                    echo "postrender: gave up on $1 $2: $seen"
                    exit 1
                  fi
                  sleep 1
                done
                shift 2
              done
            - postrender-wait
          args:
            - "270"
            - condition=Established
            - /apis/apiextensions.k8s.io/v1/customresourcedefinitions/nolatesttag.constraints.gatekeeper.sh
            - condition=Established
            - /apis/apiextensions.k8s.io/v1/customresourcedefinitions/requiredlabel.constraints.gatekeeper.sh
          volumeMounts:
            - name: postrender-token
              mountPath: /var/run/postrender
              readOnly: true
          resources:
            requests:
              cpu: 10m
              memory: 16Mi
            limits:
              cpu: 200m
              memory: 64Mi
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop:
                - ALL
            seccompProfile:
              type: RuntimeDefault
      serviceAccountName: images-are-pinned-gate1-2004bd7f
      volumes:
        - name: postrender-token
          projected:
            sources:
              - serviceAccountToken:
                  path: token
                  expirationSeconds: 600
              - configMap:
                  name: kube-root-ca.crt
                  items:
                    - key: ca.crt
                      path: ca.crt
      nodeSelector:
        kubernetes.io/os: linux
---
# Source: postrender
apiVersion: v1
kind: ServiceAccount
metadata:
  name: images-are-pinned-keep-54b0bb02
  namespace: stored
  labels:
    postrender/role: keep
  annotations:
    helm.sh/hook: pre-upgrade,pre-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-weight: "1"
---
# Source: postrender
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: images-are-pinned-keep-54b0bb02
  labels:
    postrender/role: keep
  annotations:
    helm.sh/hook: pre-upgrade,pre-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-weight: "1"
rules:
  - apiGroups:
      - constraints.gatekeeper.sh
    resources:
      - nolatesttag
    resourceNames:
      - images-are-pinned
    verbs:
      - get
      - patch
  - apiGroups:
      - constraints.gatekeeper.sh
    resources:
      - requiredlabel
    resourceNames:
      - namespaces-have-an-owner
    verbs:
      - get
      - patch
---
# Source: postrender
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: images-are-pinned-keep-54b0bb02
  labels:
    postrender/role: keep
  annotations:
    helm.sh/hook: pre-upgrade,pre-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-weight: "1"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: images-are-pinned-keep-54b0bb02
subjects:
  - kind: ServiceAccount
    name: images-are-pinned-keep-54b0bb02
    namespace: stored
---
# Source: postrender
apiVersion: batch/v1
kind: Job
metadata:
  name: images-are-pinned-keep-54b0bb02
  namespace: stored
  labels:
    postrender/role: keep
  annotations:
    helm.sh/hook: pre-upgrade,pre-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-weight: "2"
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 295
  ttlSecondsAfterFinished: 3600
  template:
    metadata:
      labels:
        postrender/role: keep
        sidecar.istio.io/inject: "false"
        linkerd.io/inject: disabled
        kuma.io/sidecar-injection: disabled
        consul.hashicorp.com/connect-inject: "false"
      annotations:
        sidecar.istio.io/inject: "false"
        linkerd.io/inject: disabled
        kuma.io/sidecar-injection: disabled
        consul.hashicorp.com/connect-inject: "false"
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: postrender-wait
          image: docker.io/curlimages/curl:8.16.0
          command:
            - sh
            - -c
            - |
              requests() {
                host=$KUBERNETES_SERVICE_HOST; case $host in *:*) host="[$host]";; esac
                awk -v root="https://$host:$KUBERNETES_SERVICE_PORT" -v as="$1" -v files=/var/run/postrender '
                  BEGIN {getline token < (files "/token"); if (as) as = ";g=meta.k8s.io;v=v1;as=PartialObject" as}
                  NR > 1 {print "next"}
                  {print "request " $1 "\nurl " root $2 "\ngloboff\nsilent\nmax-time 10\nnoproxy *"
                    print "cacert " files "/ca.crt\nheader Accept:application/yaml" as
                    print "header \"Authorization: Bearer " token "\""
                    print "write-out \"\\nHTTP %{http_code} " $2 "\\n\""}
                  $3 {print "output /dev/null\nheader Content-Type:application/" $3 "\ndata " $4}' |
                  curl --fail-early $2 -K - 2>/dev/null
              }
              survey() {
                echo "$1" | awk '{at = match($0, "[^/]*$"); n = split(substr($0, at), names, ",")
                  for (i = 1; i <= n; i++) print "GET " substr($0, 1, at - 1) names[i]}' | requests "Metadata$3" |
                awk -v owner="$owner" -v mark="$POSTRENDER_MARK" -v excused="$POSTRENDER_EXCUSED_STATUS" -v list="$3" \
                  -v asked="$1" '
                  function visit(  release, marked, ours) {
                    release = has["meta.helm.sh/release-namespace:"] "/" has["meta.helm.sh/release-name:"]
                    marked = has["postrender/deferred:"] == "true" || mark && has["postrender/deferred:"] == mark
                    ours = mark == "*" || (release != "/" && owner ? release == owner : marked)
                    if (has["name:"]) {'"$2"'}
                    split("", has); split("", rival); entries = applied = 0
                  }
                  /^HTTP / {path = $3; answers++; if ($2 == 200) visit(); split("", has)
                    if ($2 != 200 && $2 != 404 && $2 != excused) print "HTTP " $2; next}
                  list && /^- / {visit()} list {$0 = substr($0, 3)} {gsub(/"/, "")}
                  /^  [a-z]/ {key = $1; has[key] = NF > 1 ? $2 : 1} key == "annotations:" && /^    [a-z]/ {has[$1] = $2}
                  key != "managedFields:" {next} /^  - / {entries++} /^    manager: / {by = substr($0, 14)}
                  /^    operation: / {if (by == "helm" || by == "helm-controller") applied += $2 == "Apply"
                    else if (($2 == "Update" || by ~ /^kubectl/) && by ~ /^[A-Za-z0-9._-]+$/) rival[entries - 1] = by}
                  /^    subresource: status/ {delete rival[entries - 1]}
                  END {if (answers < split(asked, names, ",")) print "HTTP 000"}'
              }
              carry_out() {
                seen=$(echo "$1" | grep '^HTTP' || echo "$1" | grep . | requests '' '-Z --parallel-max 8' |
                  grep '^HTTP' | grep -Ev "^HTTP (20.|404|$POSTRENDER_EXCUSED_STATUS) "); [ -z "$seen" ]
              }
              try_keep() {
                carry_out "$(survey "$1" 'url = "PATCH " path "?fieldManager=postrender "; drop = ""
                  if (release != "/" && has["helm.sh/resource-policy:"] != "keep") drop = \
                    ",{`op`:`add`,`path`:`/metadata/annotations/helm.sh~1resource-policy`,`value`:`keep`}"
                  for (i = entries - 1; i >= 0 && applied; i--) if (i in rival) {
                    if (!ENVIRON["POSTRENDER_FORCE"] && rival[i] != "postrender") continue
                    at = "`path`:`/metadata/managedFields/" i
                    drop = drop ",{`op`:`test`," at "/manager`,`value`:`" rival[i] "`},{`op`:`remove`," at "`}"
                  }
                  gsub(/`/, "\"", drop); if (drop) print url "json-patch+json [" substr(drop, 2) "]"')"
              }
              end=$(($(date +%s) + $1)); shift
              while [ $# -gt 1 ]; do
                echo "postrender: waiting for $1 $2"; seen='no time was left'
                until [ "$(date +%s)" -le $end ] && "try_$(echo "$1" | cut -d= -f1)" "$2" "$1"; do
                  if [ "$(date +%s)" -ge $end ]; then
                    echo "postrender: gave up on $1 $2: $seen"
                    exit 1
                  fi
                  sleep 1
                done
                shift 2
              done
            - postrender-wait
          args:
            - "270"
            - keep
            - /apis/constraints.gatekeeper.sh/v1beta1/nolatesttag/images-are-pinned
            - keep
            - /apis/constraints.gatekeeper.sh/v1beta1/requiredlabel/namespaces-have-an-owner
          volumeMounts:
            - name: postrender-token
              mountPath: /var/run/postrender
              readOnly: true
          resources:
            requests:
              cpu: 10m
              memory: 16Mi
            limits:
              cpu: 200m
              memory: 64Mi
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop:
                - ALL
            seccompProfile:
              type: RuntimeDefault
          env:
            - name: POSTRENDER_FORCE
              value: "true"
      serviceAccountName: images-are-pinned-keep-54b0bb02
      volumes:
        - name: postrender-token
          projected:
            sources:
              - serviceAccountToken:
                  path: token
                  expirationSeconds: 600
              - configMap:
                  name: kube-root-ca.crt
                  items:
                    - key: ca.crt
                      path: ca.crt
      nodeSelector:
        kubernetes.io/os: linux
---
# Source: postrender
apiVersion: v1
kind: ConfigMap
metadata:
  name: images-are-pinned-prune-c3b500e1
  namespace: stored
  labels:
    postrender/role: prune
  annotations:
    helm.sh/hook: post-upgrade,post-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-weight: "3"
data:
  dry-run: "true"
---
# Source: postrender
apiVersion: v1
kind: ServiceAccount
metadata:
  name: images-are-pinned-prune-c3b500e1
  namespace: stored
  labels:
    postrender/role: prune
  annotations:
    helm.sh/hook: post-upgrade,post-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-weight: "1"
---
# Source: postrender
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: images-are-pinned-prune-c3b500e1
  labels:
    postrender/role: prune
  annotations:
    helm.sh/hook: post-upgrade,post-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-weight: "1"
rules:
  - apiGroups:
      - constraints.gatekeeper.sh
    resources:
      - nolatesttag
    verbs:
      - delete
      - list
  - apiGroups:
      - constraints.gatekeeper.sh
    resources:
      - requiredlabel
    verbs:
      - delete
      - list
---
# Source: postrender
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: images-are-pinned-prune-c3b500e1
  labels:
    postrender/role: prune
  annotations:
    helm.sh/hook: post-upgrade,post-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-weight: "1"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: images-are-pinned-prune-c3b500e1
subjects:
  - kind: ServiceAccount
    name: images-are-pinned-prune-c3b500e1
    namespace: stored
---
# Source: postrender
apiVersion: batch/v1
kind: Job
metadata:
  name: images-are-pinned-prune-c3b500e1
  namespace: stored
  labels:
    postrender/role: prune
  annotations:
    helm.sh/hook: post-upgrade,post-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-weight: "2"
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 295
  ttlSecondsAfterFinished: 3600
  template:
    metadata:
      labels:
        postrender/role: prune
        sidecar.istio.io/inject: "false"
        linkerd.io/inject: disabled
        kuma.io/sidecar-injection: disabled
        consul.hashicorp.com/connect-inject: "false"
      annotations:
        sidecar.istio.io/inject: "false"
        linkerd.io/inject: disabled
        kuma.io/sidecar-injection: disabled
        consul.hashicorp.com/connect-inject: "false"
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: postrender-wait
          image: docker.io/curlimages/curl:8.16.0
          command:
            - sh
            - -c
            - |
              if [ -n "$POSTRENDER_DRY_RUN" ]; then
                shift; echo "postrender: applied as an ordinary object, not run as a hook, so skipping: $*"; exit 0
              fi
              requests() {
                host=$KUBERNETES_SERVICE_HOST; case $host in *:*) host="[$host]";; esac
                awk -v root="https://$host:$KUBERNETES_SERVICE_PORT" -v as="$1" -v files=/var/run/postrender '
                  BEGIN {getline token < (files "/token"); if (as) as = ";g=meta.k8s.io;v=v1;as=PartialObject" as}
                  NR > 1 {print "next"}
                  {print "request " $1 "\nurl " root $2 "\ngloboff\nsilent\nmax-time 10\nnoproxy *"
                    print "cacert " files "/ca.crt\nheader Accept:application/yaml" as
                    print "header \"Authorization: Bearer " token "\""
                    print "write-out \"\\nHTTP %{http_code} " $2 "\\n\""}
                  $3 {print "output /dev/null\nheader Content-Type:application/" $3 "\ndata " $4}' |
                  curl --fail-early $2 -K - 2>/dev/null
              }
              survey() {
                echo "$1" | awk '{at = match($0, "[^/]*$"); n = split(substr($0, at), names, ",")
                  for (i = 1; i <= n; i++) print "GET " substr($0, 1, at - 1) names[i]}' | requests "Metadata$3" |
                awk -v owner="$owner" -v mark="$POSTRENDER_MARK" -v excused="$POSTRENDER_EXCUSED_STATUS" -v list="$3" \
                  -v asked="$1" '
                  function visit(  release, marked, ours) {
                    release = has["meta.helm.sh/release-namespace:"] "/" has["meta.helm.sh/release-name:"]
                    marked = has["postrender/deferred:"] == "true" || mark && has["postrender/deferred:"] == mark
                    ours = mark == "*" || (release != "/" && owner ? release == owner : marked)
                    if (has["name:"]) {'"$2"'}
                    split("", has); split("", rival); entries = applied = 0
                  }
                  /^HTTP / {path = $3; answers++; if ($2 == 200) visit(); split("", has)
                    if ($2 != 200 && $2 != 404 && $2 != excused) print "HTTP " $2; next}
                  list && /^- / {visit()} list {$0 = substr($0, 3)} {gsub(/"/, "")}
                  /^  [a-z]/ {key = $1; has[key] = NF > 1 ? $2 : 1} key == "annotations:" && /^    [a-z]/ {has[$1] = $2}
                  key != "managedFields:" {next} /^  - / {entries++} /^    manager: / {by = substr($0, 14)}
                  /^    operation: / {if (by == "helm" || by == "helm-controller") applied += $2 == "Apply"
                    else if (($2 == "Update" || by ~ /^kubectl/) && by ~ /^[A-Za-z0-9._-]+$/) rival[entries - 1] = by}
                  /^    subresource: status/ {delete rival[entries - 1]}
                  END {if (answers < split(asked, names, ",")) print "HTTP 000"}'
              }
              carry_out() {
                seen=$(echo "$1" | grep '^HTTP' || echo "$1" | grep . | requests '' '-Z --parallel-max 8' |
                  grep '^HTTP' | grep -Ev "^HTTP (20.|404|$POSTRENDER_EXCUSED_STATUS) "); [ -z "$seen" ]
              }
              try_prune() {
                carry_out "$(survey "$1" 'if (has["postrender/deferred:"] == mark && has["helm.sh/hook:"] &&
                  has["postrender/deferred-with:"] != ENVIRON["POSTRENDER_STAMP"] && has["helm.sh/resource-policy:"] != "keep")
                  print "DELETE " asked "/" has["name:"] \
                    " json {\"propagationPolicy\":\"" ENVIRON["POSTRENDER_PROPAGATION"] "\"}"' List)"
              }
              end=$(($(date +%s) + $1)); shift
              while [ $# -gt 1 ]; do
                echo "postrender: waiting for $1 $2"; seen='no time was left'
                until [ "$(date +%s)" -le $end ] && "try_$(echo "$1" | cut -d= -f1)" "$2" "$1"; do
                  if [ "$(date +%s)" -ge $end ]; then
                    echo "postrender: gave up on $1 $2: $seen"
                    echo "postrender: going on without it"; exit 0
                  fi
                  sleep 1
                done
                shift 2
              done
            - postrender-wait
          args:
            - "270"
            - prune
            - /apis/constraints.gatekeeper.sh/v1beta1/nolatesttag
            - prune
            - /apis/constraints.gatekeeper.sh/v1beta1/requiredlabel
          volumeMounts:
            - name: postrender-token
              mountPath: /var/run/postrender
              readOnly: true
          resources:
            requests:
              cpu: 10m
              memory: 16Mi
            limits:
              cpu: 200m
              memory: 64Mi
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop:
                - ALL
            seccompProfile:
              type: RuntimeDefault
          env:
            - name: POSTRENDER_MARK
              value: demo-controller-release-66888628
            - name: POSTRENDER_STAMP
              value: set-94de772c0340
            - name: POSTRENDER_PROPAGATION
              value: Background
            - name: POSTRENDER_DRY_RUN
              valueFrom:
                configMapKeyRef:
                  name: images-are-pinned-prune-c3b500e1
                  key: dry-run
                  optional: true
      serviceAccountName: images-are-pinned-prune-c3b500e1
      volumes:
        - name: postrender-token
          projected:
            sources:
              - serviceAccountToken:
                  path: token
                  expirationSeconds: 600
              - configMap:
                  name: kube-root-ca.crt
                  items:
                    - key: ca.crt
                      path: ca.crt
      nodeSelector:
        kubernetes.io/os: linux
---
# Source: postrender
apiVersion: v1
kind: ConfigMap
metadata:
  name: images-are-pinned-teardown-d7fafb3d
  namespace: stored
  labels:
    postrender/role: teardown
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-weight: "3"
data:
  dry-run: "true"
---
# Source: postrender
apiVersion: v1
kind: ServiceAccount
metadata:
  name: images-are-pinned-teardown-d7fafb3d
  namespace: stored
  labels:
    postrender/role: teardown
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-weight: "1"
---
# Source: postrender
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: images-are-pinned-teardown-d7fafb3d
  namespace: stored
  labels:
    postrender/role: teardown
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-weight: "1"
rules:
  - apiGroups:
      - apps
    resources:
      - deployments
    resourceNames:
      - demo-controller
    verbs:
      - get
---
# Source: postrender
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: images-are-pinned-teardown-d7fafb3d
  namespace: stored
  labels:
    postrender/role: teardown
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-weight: "1"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: images-are-pinned-teardown-d7fafb3d
subjects:
  - kind: ServiceAccount
    name: images-are-pinned-teardown-d7fafb3d
    namespace: stored
---
# Source: postrender
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: images-are-pinned-teardown-d7fafb3d
  labels:
    postrender/role: teardown
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-weight: "1"
rules:
  - apiGroups:
      - constraints.gatekeeper.sh
    resources:
      - nolatesttag
    resourceNames:
      - images-are-pinned
    verbs:
      - delete
      - get
  - apiGroups:
      - constraints.gatekeeper.sh
    resources:
      - requiredlabel
    resourceNames:
      - namespaces-have-an-owner
    verbs:
      - delete
      - get
---
# Source: postrender
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: images-are-pinned-teardown-d7fafb3d
  labels:
    postrender/role: teardown
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-weight: "1"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: images-are-pinned-teardown-d7fafb3d
subjects:
  - kind: ServiceAccount
    name: images-are-pinned-teardown-d7fafb3d
    namespace: stored
---
# Source: postrender
apiVersion: batch/v1
kind: Job
metadata:
  name: images-are-pinned-teardown-d7fafb3d
  namespace: stored
  labels:
    postrender/role: teardown
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-weight: "2"
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 295
  ttlSecondsAfterFinished: 3600
  template:
    metadata:
      labels:
        postrender/role: teardown
        sidecar.istio.io/inject: "false"
        linkerd.io/inject: disabled
        kuma.io/sidecar-injection: disabled
        consul.hashicorp.com/connect-inject: "false"
      annotations:
        sidecar.istio.io/inject: "false"
        linkerd.io/inject: disabled
        kuma.io/sidecar-injection: disabled
        consul.hashicorp.com/connect-inject: "false"
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: postrender-wait
          image: docker.io/curlimages/curl:8.16.0
          command:
            - sh
            - -c
            - |
              if [ -n "$POSTRENDER_DRY_RUN" ]; then
                shift; echo "postrender: applied as an ordinary object, not run as a hook, so skipping: $*"; exit 0
              fi
              requests() {
                host=$KUBERNETES_SERVICE_HOST; case $host in *:*) host="[$host]";; esac
                awk -v root="https://$host:$KUBERNETES_SERVICE_PORT" -v as="$1" -v files=/var/run/postrender '
                  BEGIN {getline token < (files "/token"); if (as) as = ";g=meta.k8s.io;v=v1;as=PartialObject" as}
                  NR > 1 {print "next"}
                  {print "request " $1 "\nurl " root $2 "\ngloboff\nsilent\nmax-time 10\nnoproxy *"
                    print "cacert " files "/ca.crt\nheader Accept:application/yaml" as
                    print "header \"Authorization: Bearer " token "\""
                    print "write-out \"\\nHTTP %{http_code} " $2 "\\n\""}
                  $3 {print "output /dev/null\nheader Content-Type:application/" $3 "\ndata " $4}' |
                  curl --fail-early $2 -K - 2>/dev/null
              }
              survey() {
                echo "$1" | awk '{at = match($0, "[^/]*$"); n = split(substr($0, at), names, ",")
                  for (i = 1; i <= n; i++) print "GET " substr($0, 1, at - 1) names[i]}' | requests "Metadata$3" |
                awk -v owner="$owner" -v mark="$POSTRENDER_MARK" -v excused="$POSTRENDER_EXCUSED_STATUS" -v list="$3" \
                  -v asked="$1" '
                  function visit(  release, marked, ours) {
                    release = has["meta.helm.sh/release-namespace:"] "/" has["meta.helm.sh/release-name:"]
                    marked = has["postrender/deferred:"] == "true" || mark && has["postrender/deferred:"] == mark
                    ours = mark == "*" || (release != "/" && owner ? release == owner : marked)
                    if (has["name:"]) {'"$2"'}
                    split("", has); split("", rival); entries = applied = 0
                  }
                  /^HTTP / {path = $3; answers++; if ($2 == 200) visit(); split("", has)
                    if ($2 != 200 && $2 != 404 && $2 != excused) print "HTTP " $2; next}
                  list && /^- / {visit()} list {$0 = substr($0, 3)} {gsub(/"/, "")}
                  /^  [a-z]/ {key = $1; has[key] = NF > 1 ? $2 : 1} key == "annotations:" && /^    [a-z]/ {has[$1] = $2}
                  key != "managedFields:" {next} /^  - / {entries++} /^    manager: / {by = substr($0, 14)}
                  /^    operation: / {if (by == "helm" || by == "helm-controller") applied += $2 == "Apply"
                    else if (($2 == "Update" || by ~ /^kubectl/) && by ~ /^[A-Za-z0-9._-]+$/) rival[entries - 1] = by}
                  /^    subresource: status/ {delete rival[entries - 1]}
                  END {if (answers < split(asked, names, ",")) print "HTTP 000"}'
              }
              carry_out() {
                seen=$(echo "$1" | grep '^HTTP' || echo "$1" | grep . | requests '' '-Z --parallel-max 8' |
                  grep '^HTTP' | grep -Ev "^HTTP (20.|404|$POSTRENDER_EXCUSED_STATUS) "); [ -z "$seen" ]
              }
              nothing_in() { seen="these remain: $(echo "$1" | head -n 20 | tr '\n' ' ')"; [ -z "$1" ]; }
              way_out() {
                release=RELEASE; [ -z "$owner" ] || release=$(echo "$owner" | awk -F/ '{print $2 " -n " $1}')
                [ -n "$deleted" ] || echo "postrender: nothing was deleted."
                echo "postrender: Helm now lists the release as uninstalling. To go on, remove what remains and uninstall"
                echo "again, or leave it without its operator: helm uninstall $release --no-hooks"
                echo "To go back, give the last revision of helm history: helm rollback $release REVISION"
              }
              try_owner() { owner=$(survey "$1" 'if (release != "/") print release'); seen=$owner
                case $owner in HTTP*) owner=; return 1;; esac; }
              try_delete() {
                deleted=1; carry_out "$(survey "$1" 'if (ours) print "DELETE " path \
                  " json {\"propagationPolicy\":\"" ENVIRON["POSTRENDER_PROPAGATION"] "\"}"')"
              }
              try_gone() { nothing_in "$(survey "$1" 'if (has["deletionTimestamp:"]) print has["name:"]')"; }
              end=$(($(date +%s) + $1)); shift
              while [ $# -gt 1 ]; do
                echo "postrender: waiting for $1 $2"; seen='no time was left'
                until [ "$(date +%s)" -le $end ] && "try_$(echo "$1" | cut -d= -f1)" "$2" "$1"; do
                  if [ "$(date +%s)" -ge $end ]; then
                    echo "postrender: gave up on $1 $2: $seen"
                    way_out; exit 1
                  fi
                  sleep 1
                done
                shift 2
              done
            - postrender-wait
          args:
            - "270"
            - owner
            - /apis/apps/v1/namespaces/stored/deployments/demo-controller
            - delete
            - /apis/constraints.gatekeeper.sh/v1beta1/nolatesttag/images-are-pinned
            - delete
            - /apis/constraints.gatekeeper.sh/v1beta1/requiredlabel/namespaces-have-an-owner
            - gone
            - /apis/constraints.gatekeeper.sh/v1beta1/nolatesttag/images-are-pinned
            - gone
            - /apis/constraints.gatekeeper.sh/v1beta1/requiredlabel/namespaces-have-an-owner
          volumeMounts:
            - name: postrender-token
              mountPath: /var/run/postrender
              readOnly: true
          resources:
            requests:
              cpu: 10m
              memory: 16Mi
            limits:
              cpu: 200m
              memory: 64Mi
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop:
                - ALL
            seccompProfile:
              type: RuntimeDefault
          env:
            - name: POSTRENDER_MARK
              value: demo-controller-release-66888628
            - name: POSTRENDER_PROPAGATION
              value: Background
            - name: POSTRENDER_DRY_RUN
              valueFrom:
                configMapKeyRef:
                  name: images-are-pinned-teardown-d7fafb3d
                  key: dry-run
                  optional: true
      serviceAccountName: images-are-pinned-teardown-d7fafb3d
      volumes:
        - name: postrender-token
          projected:
            sources:
              - serviceAccountToken:
                  path: token
                  expirationSeconds: 600
              - configMap:
                  name: kube-root-ca.crt
                  items:
                    - key: ca.crt
                      path: ca.crt
      nodeSelector:
        kubernetes.io/os: linux
