target: helm
namespace: ns
needs:
- object: Job/migrate
  needs: [Cluster/db]
objects:
- object: Job/migrate
  fields: {/spec/template/spec/initContainers/0/args/2: 'db-rw.ns.svc:5432'}
findings: []
