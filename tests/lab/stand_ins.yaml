# What particular images do, as far as the order of a release depends on it. Read by surroundings.py.
# Written from knowledge of these projects, without running them. Images and names are shell patterns.

# A Job that names one of the release's Services with such a port needs it to answer.
store_ports: [3306, 5432, 5672, 6379, 8123, 9000, 9042, 9092, 27017]

# For a CRD that the lab provides. Kinds that begin with Cluster need no entry.
cluster_scoped:
  - ConstraintTemplate
  - DeploymentRuntimeConfig
  - GatewayClass
  - Object
  - Provider
  - ProviderConfig
  - ValidatingPolicy
  - VolumeSnapshotClass

# Secrets and ConfigMaps that a program writes. With `job`, only a Job on the image does.
# `fills` names Secrets that the chart makes empty, and that get the CA certificate.
writers:
  - {image: "*/kube-webhook-certgen:*", names: ["*-admission", "*-tls-secret"], coded: true}
  - {image: "*envoyproxy/gateway*", job: true, names: [envoy-gateway, envoy]}
  - {image: "*/contour:*", job: true, names: [contourcert, envoycert]}
  - {image: "*cilium/certgen:*", job: true, names: ["hubble-*-certs"]}
  - {image: "*/cockroach-self-signer-cert:*", job: true, names: ["*-node-secret", "*-client-secret"]}
  - {image: "*zitadel/zitadel:*", job: true, names: [login-client]}
  - {image: "*/mariadb-operator:*", names: ["*-webhook-ca", "*-webhook-cert"]}
  - {image: "*/gatekeeper:*", names: [], fills: [gatekeeper-webhook-server-cert]}
  - {image: "*/pilot:*", names: [istio-ca-root-cert]}

# A container whose command line fits `awaited_by` is held back until a Job has run one that fits `job`.
# With `for_each_image`, that Job must have been on the same image. With `connects`, it fails while a data
# store of the chart does not answer.
preparations:
  - {name: init, image: "*zitadel/zitadel:*", job: "init *", awaited_by: ["setup *"], connects: true}
  - {name: setup, image: "*zitadel/zitadel:*", job: "setup *", awaited_by: ["start *"], for_each_image: true}
  - name: migration
    image: "*apache/airflow:*"
    job: "*/db_migrations.py*"
    awaited_by: ["*db check-migrations*"]
    for_each_image: true
  - name: migration
    image: "*bitnami/airflow:*"
    job: "*airflow_execute db migrate*"
    awaited_by: ["*airflow_wait_for_db_migrations*"]
    for_each_image: true
  - {name: init, image: "*cockroachdb/cockroach:*", job: "*cockroach init*", awaited_by: ["*start --join*"]}
  - {name: migration, image: "*openfga/openfga:*", job: migrate, awaited_by: ["job-wr *"]}

# While its pod is ready, an operator gives each resource of its kinds a healthy status (`status`, on top
# of the usual conditions), adds `finalizer`, and clears the finalizers of one that is deleted. It
# creates the CRDs of the groups in `makes`. If the release does not run the image, another release does.
operators:
  - image: "*argoproj/argo-events:*"
    kinds:
      EventBus.argoproj.io: {finalizer: eventbus-controller, conditions: [Deployed, Configured]}
      EventSource.argoproj.io: {finalizer: eventsource-controller}
      Sensor.argoproj.io: {finalizer: sensor-controller}
  - image: "*argoproj/argo-rollouts:*"
    kinds:
      Rollout.argoproj.io: {status: {phase: Healthy}, generation_as_text: true}
  - image: "*/gha-runner-scale-set-controller:*"
    kinds:
      AutoscalingRunnerSet.actions.github.com: {finalizer: autoscalingrunnerset.actions.github.com/finalizer}
  - image: "*/cluster-api-operator:*"
    kinds:
      BootstrapProvider.operator.cluster.x-k8s.io: &provider {finalizer: provider.cluster.x-k8s.io}
      ControlPlaneProvider.operator.cluster.x-k8s.io: *provider
      CoreProvider.operator.cluster.x-k8s.io: *provider
      InfrastructureProvider.operator.cluster.x-k8s.io: *provider
  - image: "*crossplane/crossplane:*"
    makes: [pkg.crossplane.io, kubernetes.crossplane.io]
    kinds:
      Provider.pkg.crossplane.io: {conditions: [Installed, Healthy]}
      Object.kubernetes.crossplane.io: {finalizer: finalizer.managedresource.crossplane.io, conditions: [Synced]}
      ProviderConfig.kubernetes.crossplane.io: {status: {users: 1}}
  - image: "*traefik:*"
    kinds:
      GatewayClass.gateway.networking.k8s.io: {conditions: [Accepted]}
      Gateway.gateway.networking.k8s.io: {conditions: [Accepted, Programmed]}
      HTTPRoute.gateway.networking.k8s.io:
        status:
          parents: [{parentRef: {name: stand-in}, conditions: [{type: Accepted, status: "True"}]}]
  - image: "*/gpu-operator:*"
    kinds:
      ClusterPolicy.nvidia.com: {status: {state: ready}}
  - image: "*/grafana-operator:*"
    kinds:
      Grafana.grafana.integreatly.org: {status: {stage: complete, stageStatus: success}}
      GrafanaDatasource.grafana.integreatly.org:
        finalizer: operator.grafana.com/finalizer
        conditions: [DatasourceSynchronized]
  - image: "*karpenter/controller:*"
    kinds:
      EC2NodeClass.karpenter.k8s.aws: {finalizer: karpenter.k8s.aws/termination}
      NodePool.karpenter.sh: {}
  - image: "*knative.dev/operator/cmd/operator*"
    kinds:
      KnativeEventing.operator.knative.dev: {finalizer: knativeeventings.operator.knative.dev}
      KnativeServing.operator.knative.dev: {finalizer: knativeservings.operator.knative.dev}
  - image: "*/kyverno:*"
    kinds:
      ValidatingPolicy.policies.kyverno.io:
        status: {conditionStatus: {ready: true, conditions: [{type: WebhookConfigured, status: "True"}]}}
  - image: "*/mariadb-operator:*"
    kinds:
      Connection.k8s.mariadb.com: {}
      Database.k8s.mariadb.com: {finalizer: database.k8s.mariadb.com/finalizer}
      Grant.k8s.mariadb.com: {finalizer: grant.k8s.mariadb.com/finalizer}
      MariaDB.k8s.mariadb.com: {}
      User.k8s.mariadb.com: {finalizer: user.k8s.mariadb.com/finalizer}
  - image: "*operator-framework/olm*"
    kinds:
      ClusterServiceVersion.operators.coreos.com:
        finalizer: operators.coreos.com/csv-cleanup
        status: {phase: Succeeded, reason: InstallSucceeded}
  - image: "*/opentelemetry-operator:*"
    kinds:
      OpenTelemetryCollector.opentelemetry.io:
        finalizer: opentelemetrycollector.opentelemetry.io/finalizer
        status: {scale: {replicas: 1, statusReplicas: 1/1}}
  - image: "*/percona-postgresql-operator:*"
    kinds:
      PerconaPGCluster.pgv2.percona.com: {status: {state: ready}}
  - image: "*/percona-server-mongodb-operator:*"
    kinds:
      PerconaServerMongoDB.psmdb.percona.com: {status: {state: ready}}
  - image: "*/percona-xtradb-cluster-operator:*"
    kinds:
      PerconaXtraDBCluster.pxc.percona.com: {status: {state: ready, ready: 3, size: 3}}
  - image: "*/prometheus-operator:*"
    kinds:
      Alertmanager.monitoring.coreos.com: {conditions: [Available, Reconciled]}
      Prometheus.monitoring.coreos.com: {conditions: [Available, Reconciled]}
  - image: "*/redis-operator:*"
    kinds:
      RedisReplication.redis.redis.opstreelabs.in: {finalizer: redisReplicationFinalizer}
  - image: "*strimzi/operator:*"
    kinds:
      Kafka.kafka.strimzi.io: {}
      KafkaTopic.kafka.strimzi.io: {finalizer: strimzi.io/topic-operator}
      KafkaUser.kafka.strimzi.io: {}
  - image: "*tektoncd/operator/operator-*"
    kinds:
      TektonConfig.operator.tekton.dev: {finalizer: tektonconfigs.operator.tekton.dev}
  - image: "*tigera/operator:*"
    kinds:
      Installation.operator.tigera.io: {finalizer: tigera.io/operator-cleanup}
  - image: "*zalando/postgres-operator:*"
    kinds:
      postgresql.acid.zalan.do: {status: {PostgresClusterStatus: Running}}
