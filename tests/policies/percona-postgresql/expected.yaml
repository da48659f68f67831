target: helm
namespace: ns
needs:
- {object: Job/migrate, needs: [PerconaPGCluster/db]}
- {object: Job/seed, needs: [PerconaPGCluster/db]}
objects:
- object: Job/migrate
  fields: {/spec/template/spec/initContainers/0/args/2: 'db-pgbouncer.ns.svc:6432'}
findings: []
