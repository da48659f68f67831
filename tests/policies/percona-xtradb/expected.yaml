target: helm
namespace: ns
needs:
- {object: Job/migrate, needs: [PerconaXtraDBCluster/db]}
- {object: Job/seed, needs: [PerconaXtraDBCluster/db]}
objects:
- object: Job/migrate
  fields: {/spec/template/spec/initContainers/0/args/2: 'db-haproxy.ns.svc:3306'}
findings: []
