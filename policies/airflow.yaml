# Airflow: its pods wait, in an init container of their own, for the database to be migrated.
apiVersion: postrender/v1
kind: Policy
rules:
  - name: airflow-waits-for-migrations
    match:
      kind: [Deployment, StatefulSet]
      command: "*airflow db check-migrations*"
    needs:
      - {kind: Job, name: "*-db-migrations", until: complete, wait: false}
      - {kind: Job, name: "*-run-airflow-migrations", until: complete, wait: false}
