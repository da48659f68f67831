target: helm
namespace: ns
needs:
- {object: Job/migrate, needs: [MariaDB/db]}
- {object: Job/seed, needs: [MariaDB/db]}
- {object: Job/report, needs: [Connection/dsn]}
- {object: Database/orders, needs: [MariaDB/db]}
objects:
- object: Job/migrate
  fields: {/spec/template/spec/initContainers/0/args/2: 'db.ns.svc:3306'}
findings: []
