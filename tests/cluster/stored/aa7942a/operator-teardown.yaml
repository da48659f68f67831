# What commit aa7942a wrote for examples/operator-teardown, as release demo in namespace stored, with target helm.
---
# Source: operator-teardown/templates/operator.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: demo-operator
---
# Source: operator-teardown/templates/operator.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: demo-operator
rules:
  - apiGroups: [install.istio.io]
    resources: ["*"]
    verbs: [get, list, watch, update, patch]
---
# Source: operator-teardown/templates/operator.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: demo-operator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: demo-operator
subjects:
  - kind: ServiceAccount
    name: demo-operator
    namespace: stored
---
# Source: operator-teardown/templates/operator.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: demo-operator
spec:
  selector:
    matchLabels:
      app: demo-operator
  template:
    metadata:
      labels:
        app: demo-operator
    spec:
      serviceAccountName: demo-operator
      containers:
        - name: operator
          image: registry.example/istio/operator:1.23.0
          securityContext:
            runAsNonRoot: true
            runAsUser: 1000
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}

---
# Source: operator-teardown/templates/control-plane.yaml
apiVersion: install.istio.io/v1alpha1
kind: IstioOperator
metadata:
  name: demo-control-plane
spec:
  profile: minimal
---
# Source: postrender
apiVersion: v1
kind: ConfigMap
metadata:
  name: demo-operator-teardown-fe32fcb5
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
  name: demo-operator-teardown-fe32fcb5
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
  name: demo-operator-teardown-fe32fcb5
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
      - demo-operator
    verbs:
      - get
  - apiGroups:
      - install.istio.io
    resources:
      - istiooperators
    resourceNames:
      - demo-control-plane
    verbs:
      - delete
      - get
---
# Source: postrender
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: demo-operator-teardown-fe32fcb5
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
  name: demo-operator-teardown-fe32fcb5
subjects:
  - kind: ServiceAccount
    name: demo-operator-teardown-fe32fcb5
    namespace: stored
---
# Source: postrender
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: demo-operator-teardown-fe32fcb5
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
    verbs:
      - list
  - apiGroups:
      - install.istio.io
    resources:
      - istiooperators
    verbs:
      - list
---
# Source: postrender
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: demo-operator-teardown-fe32fcb5
  labels:
    postrender/role: teardown
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-weight: "1"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: demo-operator-teardown-fe32fcb5
subjects:
  - kind: ServiceAccount
    name: demo-operator-teardown-fe32fcb5
    namespace: stored
---
# Source: postrender
apiVersion: batch/v1
kind: Job
metadata:
  name: demo-operator-teardown-fe32fcb5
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
              try_alone() {
                [ "$(echo "GET $1" | requests | awk -v owner="$owner" '/^- / {seen = 0} {gsub(/"/, "")}
                  /^      meta.helm.sh.release-name: / {name = $2}
                  /^      meta.helm.sh.release-namespace: / {seen = $2 "/" name == owner}
                  /^        [- ] image: / {sub(/@.*/, "", $NF); sub(":[^/]*$", "", $NF)
                    if ($NF == ENVIRON["POSTRENDER_OPERATOR_IMAGE"] && !seen) others = 1} END {print others}')" != 1 ] ||
                  { echo "postrender: another instance of the operator runs, so its objects are not awaited"; shared=1; }
              }
              try_drained() {
                [ -n "$shared" ] || [ -z "$owner" ] || nothing_in "$(survey "$1" 'is_hook = has["helm.sh/hook:"] &&
                  !has["postrender/deferred:"]; if (has["finalizers:"] && !ours && !is_hook && !has["ownerReferences:"])
                  print has["namespace:"] "/" has["name:"]' List)"
              }
              try_settled() {
                [ -n "$shared" ] ||
                  nothing_in "$(survey "$1" 'if (has["deletionTimestamp:"]) print has["namespace:"] "/" has["name:"]' List)"
              }
              end=$(($(date +%s) + $1)); shift
              while [ $# -gt 1 ]; do
                echo "postrender: waiting for $1 $2"; seen='no time was left'
                until [ "$(date +%s)" -le $end ] && "try_$(echo "$1" | cut -d= -f1)" "$2" "$1"; do
                  if [ "$(date +%s)" -ge $end ]; then
                    echo "postrender: gave up on $1 $2: $seen"
                    if [ $# -le 2 ]; then echo "postrender: going on without it"; exit 0; fi; way_out; exit 1
                  fi
                  sleep 1
                done
                shift 2
              done
            - postrender-wait
          args:
            - "270"
            - owner
            - /apis/apps/v1/namespaces/stored/deployments/demo-operator
            - alone
            - /apis/apps/v1/deployments
            - drained
            - /apis/install.istio.io/v1alpha1/istiooperators
            - delete
            - /apis/install.istio.io/v1alpha1/namespaces/stored/istiooperators/demo-control-plane
            - gone
            - /apis/install.istio.io/v1alpha1/namespaces/stored/istiooperators/demo-control-plane
            - settled
            - /apis/install.istio.io/v1alpha1/istiooperators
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
              value: demo-operator-release-286d5eec
            - name: POSTRENDER_PROPAGATION
              value: Background
            - name: POSTRENDER_OPERATOR_IMAGE
              value: registry.example/istio/operator
            - name: POSTRENDER_DRY_RUN
              valueFrom:
                configMapKeyRef:
                  name: demo-operator-teardown-fe32fcb5
                  key: dry-run
                  optional: true
      serviceAccountName: demo-operator-teardown-fe32fcb5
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
