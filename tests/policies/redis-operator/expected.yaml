target: helm
namespace: ns
needs:
- {object: Job/warm, needs: [RedisReplication/cache]}
- {object: RedisSentinel/watch, needs: [RedisReplication/cache]}
objects:
- object: Job/warm
  fields: {/spec/template/spec/initContainers/0/args/2: 'cache-master.ns.svc:6379'}
findings: []
