---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisReplication
metadata: {name: cache}
spec: {clusterSize: 3}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisSentinel
metadata: {name: watch}
spec: {redisSentinelConfig: {redisReplicationName: cache}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: warm
  annotations: {helm.sh/hook: post-install}
spec:
  template:
    spec:
      containers:
      - name: main
        image: app:1
        env: [{name: DB_HOST, value: cache-master}]
