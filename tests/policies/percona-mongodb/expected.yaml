target: helm
namespace: ns
needs:
- {object: Job/migrate, needs: [PerconaServerMongoDB/db]}
- {object: Job/seed, needs: [PerconaServerMongoDB/db]}
objects:
- object: Job/migrate
  fields: {/spec/template/spec/initContainers/0/args/2: 'db-rs0.ns.svc:27017'}
findings: []
