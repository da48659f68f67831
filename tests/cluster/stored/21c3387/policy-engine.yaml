# What commit 21c3387 wrote for examples/policy-engine, as release demo in namespace stored, with target helm.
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
    postrender/deferred: "true"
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
    postrender/deferred: "true"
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
          image: curlimages/curl:8.16.0
          command:
            - sh
            - -c
            - |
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
              holds() {
                printf '%s' "$body" | awk -v type="$1" '/^[a-z]/ {top = $1} /^  [a-z]/ {key = $1} /^  - / {yes = 0}
                  top key != "status:conditions:" {next} /^  [- ] status: "True"/ {yes = 1}
                  /^  [- ] type: / && $NF == type && yes {found = 1} END {exit !found}'
              }
              try_condition() { api '' "$1" && seen='not True' && holds "$(echo "$2" | cut -d= -f2)"; }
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
          image: curlimages/curl:8.16.0
          command:
            - sh
            - -c
            - |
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
              try_keep() {
                api "$metadata" "$1" || { [ "$code" = 404 ]; return; }
                ! has 'meta.helm.sh/release-name: ' || has 'helm.sh/resource-policy: keep' ||
                  api '' "$1" -X PATCH -H 'Content-Type: application/merge-patch+json' \
                    -d '{"metadata":{"annotations":{"helm.sh/resource-policy":"keep"}}}'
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
  name: images-are-pinned-teardown-d7fafb3d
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
  name: images-are-pinned-teardown-d7fafb3d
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
kind: ClusterRole
metadata:
  name: images-are-pinned-teardown-d7fafb3d
  labels:
    postrender/role: teardown
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-weight: "-2"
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
    helm.sh/hook-weight: "-2"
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
