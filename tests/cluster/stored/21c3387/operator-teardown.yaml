# What commit 21c3387 wrote for examples/operator-teardown, as release demo in namespace stored, with target helm.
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
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded,hook-failed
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
    helm.sh/hook-weight: "-2"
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
    helm.sh/hook-weight: "-2"
rules:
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
    helm.sh/hook-weight: "-2"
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
    helm.sh/hook-weight: "-2"
rules:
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
    helm.sh/hook-weight: "-2"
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
    helm.sh/hook-weight: "-1"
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
          image: curlimages/curl:8.16.0
          command:
            - sh
            - -c
            - |
              if [ -n "$POSTRENDER_DRY_RUN" ]; then
                shift; echo "postrender: applied as an ordinary object, not run as a hook, so skipping: $*"; exit 0
              fi
              api() {
                host=$KUBERNETES_SERVICE_HOST; case $host in *:*) host="[$host]";; esac
                as=$1; url=https://$host:$KUBERNETES_SERVICE_PORT$2; shift 2
                body=$(printf 'header = "Authorization: Bearer %s"' "$(cat /var/run/postrender/token)" |
                  curl -K - -gs -m 10 --noproxy '*' --cacert /var/run/postrender/ca.crt -w '\n%{http_code}' \
                    -H "Accept: application/yaml$as" "$@" --url "$url")
                code=$(printf '%s' "$body" | tail -n 1); seen="HTTP $code"; [ "$code" = 200 ]
              }
              has() { printf '%s' "$body" | grep -q "$1"; }
              metadata=';g=meta.k8s.io;v=v1;as=PartialObjectMetadata'
              try_delete() { [ $status != 0 ] || api '' "$1" -X DELETE || [ "$code" = 202 ] || [ "$code" = 404 ]; }
              try_gone() { api "$metadata" "$1" && seen='it is still there'; [ "$code" = 404 ]; }
              try_drained() {
                api "$metadata"List "$1" || { [ "$code" = 404 ]; return; }
                left=$(printf '%s' "$body" | awk -v kept="$kept " -v kind="$1" '
                  function flush() {if (held && !index(kept, " " kind ":" space "/" name " ")) printf " %s/%s", space, name}
                  /^- / {flush(); held = 0; space = ""} /^    finalizers:/ {held = 1} {gsub(/"/, "")}
                  /^    name: / {name = $2} /^    namespace: / {space = $2} END {flush()}')
                seen="these remain:$left"; [ -z "$left" ]
              }
              end=$(($(date +%s) + $1)); status=0; shift
              while [ $# -gt 1 ]; do
                echo "postrender: waiting for $1 $2"
                until "try_$(echo "$1" | cut -d= -f1)" "$2" "$1"; do
                  if [ "$(date +%s)" -ge $end ]; then
                    echo "postrender: gave up on $1 $2: $seen"; status=1; break
                  fi
                  sleep 1
                done
                shift 2
              done
              exit $status
            - postrender-wait
          args:
            - "270"
            - delete
            - /apis/install.istio.io/v1alpha1/namespaces/stored/istiooperators/demo-control-plane
            - gone
            - /apis/install.istio.io/v1alpha1/namespaces/stored/istiooperators/demo-control-plane
            - drained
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
