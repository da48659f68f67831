target: helm
namespace: ns
needs:
- {object: Job/migrate, needs: [postgresql/db]}
- {object: Job/seed, needs: [postgresql/db]}
- {object: Deployment/operator, needs: [OperatorConfiguration/settings]}
objects:
- object: Job/migrate
  fields: {/spec/template/spec/initContainers/0/args/2: 'db.ns.svc:5432'}
findings: []
