target: argocd
namespace: ns
order:
- [VaultConnection/default, Job/migrate]
- [ServiceAccount/reader, Job/migrate]
- [VaultAuth/kubernetes, Job/migrate]
- [VaultDynamicSecret/database, Job/migrate]
objects:
- {object: VaultStaticSecret/mail, unchanged: true}
findings: []
