apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  template:
    spec:
      containers:
      - name: db
        image: cockroachdb/cockroach:1
        args: [shell, -ecx, "exec /cockroach/cockroach start --join=db-0,db-1,db-2"]
---
apiVersion: batch/v1
kind: Job
metadata: {name: first-start, annotations: {helm.sh/hook: "post-install,post-upgrade"}}
spec:
  template:
    spec:
      containers:
      - name: init
        image: cockroachdb/cockroach:1
        command: [sh, -c, "until /cockroach/cockroach init --host=db-0; do sleep 5; done"]
