# What commit aa7942a wrote for the chart awaited-migration, as release demo in namespace stored, with target helm-wait.
---
# Source: awaited-migration/templates/all.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      initContainers:
        - name: wait
          image: registry.example/kubectl:1
          command: [kubectl, wait, --for=condition=complete, job/migrate]
          securityContext: {runAsNonRoot: true, runAsUser: 1000, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: main
          image: registry.example/web:1
          securityContext: {runAsNonRoot: true, runAsUser: 1000, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
---
# Source: awaited-migration/templates/all.yaml
apiVersion: v1
kind: Secret
metadata:
  name: root
  annotations:
    helm.sh/hook: post-install,post-upgrade
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: hook-succeeded
---
# Source: awaited-migration/templates/all.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations:
    postrender/inlined: migrate
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: registry.example/web:1
          envFrom: [{secretRef: {name: root-inline-bbdcedac}}]
          securityContext: {runAsNonRoot: true, runAsUser: 1000, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
      initContainers:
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
              try_holder() {
                holder=$(survey "$1" 'print "\"name\":\"" has["name:"] "\",\"uid\":\"" has["uid:"] "\""')
                seen=$holder; case $holder in HTTP*|'') return 1;; esac; export holder
              }
              adopt() {
                patch=$(survey "$1" 'print "PATCH " path " merge-patch+json {\"metadata\":{\"ownerReferences\":" \
                  "[{\"apiVersion\":\"batch/v1\",\"kind\":\"Job\"," ENVIRON["holder"] "}]}}"')
                seen='it is not there'; [ -n "$patch" ] && carry_out "$patch"
              }
              try_ticket() { if adopt "$1"; then ticket=1; else [ -z "$patch" ]; fi; }
              try_withdraw() {
                [ -z "$ticket" ] || return 0
                [ -n "$withdrawn" ] || echo "postrender: the chart does not run this Job in this operation, so it withdraws"
                withdrawn=1; trap 'exit 143' TERM
                carry_out "PATCH $1 merge-patch+json {\"spec\":{\"completions\":0,\"parallelism\":0}}" &&
                  seen='the pod is still there'; return 1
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
            - "24"
            - holder
            - /apis/batch/v1/namespaces/stored/jobs/migrate
            - ticket
            - /api/v1/namespaces/stored/configmaps/migrate-ticket
            - withdraw
            - /apis/batch/v1/namespaces/stored/jobs/migrate
          volumeMounts:
            - name: postrender-token
              mountPath: /var/run/postrender
              readOnly: true
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            runAsNonRoot: true
            runAsUser: 1000
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop:
                - ALL
            seccompProfile:
              type: RuntimeDefault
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
  completionMode: Indexed

---
# Source: postrender
apiVersion: v1
kind: Secret
metadata:
  name: root-inline-bbdcedac
  labels:
    postrender/role: inline
  annotations:
    postrender/for: Secret/root
---
# Source: postrender
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: migrate-wait-43c7d784
  namespace: stored
  labels:
    postrender/role: wait
  annotations:
    postrender/for: Job/migrate
rules:
  - apiGroups:
      - ""
    resources:
      - configmaps
    resourceNames:
      - migrate-ticket
    verbs:
      - delete
      - get
      - patch
  - apiGroups:
      - batch
    resources:
      - jobs
    resourceNames:
      - migrate
    verbs:
      - get
      - patch
---
# Source: postrender
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: migrate-wait-43c7d784
  namespace: stored
  labels:
    postrender/role: wait
  annotations:
    postrender/for: Job/migrate
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: migrate-wait-43c7d784
subjects:
  - kind: ServiceAccount
    name: default
    namespace: stored
---
# Source: postrender
apiVersion: v1
kind: ConfigMap
metadata:
  name: migrate-renew-242b1dfa
  namespace: stored
  labels:
    postrender/role: renew
  annotations:
    helm.sh/hook: pre-upgrade,pre-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-weight: "3"
data:
  dry-run: "true"
---
# Source: postrender
apiVersion: v1
kind: ServiceAccount
metadata:
  name: migrate-renew-242b1dfa
  namespace: stored
  labels:
    postrender/role: renew
  annotations:
    helm.sh/hook: pre-upgrade,pre-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-weight: "1"
---
# Source: postrender
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: migrate-renew-242b1dfa
  namespace: stored
  labels:
    postrender/role: renew
  annotations:
    helm.sh/hook: pre-upgrade,pre-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-weight: "1"
rules:
  - apiGroups:
      - ""
    resources:
      - configmaps
    resourceNames:
      - migrate-ticket
    verbs:
      - delete
      - get
  - apiGroups:
      - batch
    resources:
      - jobs
    resourceNames:
      - migrate
    verbs:
      - delete
      - get
---
# Source: postrender
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: migrate-renew-242b1dfa
  namespace: stored
  labels:
    postrender/role: renew
  annotations:
    helm.sh/hook: pre-upgrade,pre-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-weight: "1"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: migrate-renew-242b1dfa
subjects:
  - kind: ServiceAccount
    name: migrate-renew-242b1dfa
    namespace: stored
---
# Source: postrender
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate-renew-242b1dfa
  namespace: stored
  labels:
    postrender/role: renew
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
        postrender/role: renew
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
                    exit 1
                  fi
                  sleep 1
                done
                shift 2
              done
            - postrender-wait
          args:
            - "270"
            - delete
            - /apis/batch/v1/namespaces/stored/jobs/migrate
            - delete
            - /api/v1/namespaces/stored/configmaps/migrate-ticket
            - gone
            - /apis/batch/v1/namespaces/stored/jobs/migrate
            - gone
            - /api/v1/namespaces/stored/configmaps/migrate-ticket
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
              value: "*"
            - name: POSTRENDER_PROPAGATION
              value: Foreground
            - name: POSTRENDER_DRY_RUN
              valueFrom:
                configMapKeyRef:
                  name: migrate-renew-242b1dfa
                  key: dry-run
                  optional: true
      serviceAccountName: migrate-renew-242b1dfa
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
  name: migrate-ticket
  labels:
    postrender/role: inline
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "4"
---
# Source: postrender
apiVersion: v1
kind: ServiceAccount
metadata:
  name: migrate-done-1b46a3e5
  namespace: stored
  labels:
    postrender/role: gate
  annotations:
    helm.sh/hook: post-install,post-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-weight: "-3"
---
# Source: postrender
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: migrate-done-1b46a3e5
  namespace: stored
  labels:
    postrender/role: gate
  annotations:
    helm.sh/hook: post-install,post-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-weight: "-3"
rules:
  - apiGroups:
      - batch
    resources:
      - jobs
    resourceNames:
      - migrate
    verbs:
      - get
---
# Source: postrender
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: migrate-done-1b46a3e5
  namespace: stored
  labels:
    postrender/role: gate
  annotations:
    helm.sh/hook: post-install,post-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-weight: "-3"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: migrate-done-1b46a3e5
subjects:
  - kind: ServiceAccount
    name: migrate-done-1b46a3e5
    namespace: stored
---
# Source: postrender
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate-done-1b46a3e5
  namespace: stored
  labels:
    postrender/role: gate
  annotations:
    helm.sh/hook: post-install,post-upgrade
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
              try_complete() {
                fetch "$1" || return 1
                seen='not finished'
                if holds Failed || has '^  phase: Failed'; then seen='it failed'; end=0; return 1; fi
                holds Complete || has '^  phase: Succeeded'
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
            - complete
            - /apis/batch/v1/namespaces/stored/jobs/migrate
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
      serviceAccountName: migrate-done-1b46a3e5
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
