"""Small streams for the tests of the views and the command line."""

import json
from base64 import b64encode

from postrender.pipeline import Options, render
from postrender.policy import load_policy

PASSWORD = "correct-horse-battery"
ENCODED = b64encode(PASSWORD.encode()).decode()
POLICY_HEAD = "apiVersion: postrender/v1\nkind: Policy\n"

CLEAN = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n"
SECRET = f"""\
apiVersion: v1
kind: Secret
metadata:
  name: login
data:
  password: {ENCODED}
"""
JOB = """\
# Source: shop/templates/migrate.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations:
    helm.sh/hook: pre-install
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: migrate
          image: shop:1
          envFrom:
            - secretRef: {name: login}
"""
REPAIRABLE = f"{SECRET}---\n{JOB}"
"""A hook that needs an ordinary Secret. The Job starts on line 9, and names the Secret on line 23."""
HOPELESS = REPAIRABLE.replace("    helm.sh/hook:", '    postrender/skip: "true"\n    helm.sh/hook:')


def hopeless_with_name(name):
    return HOPELESS.replace("name: migrate\n  ann", f"name: {json.dumps(name)}\n  ann")


def rendered(text, target=None, policies=()):
    raw = text if isinstance(text, bytes) else text.encode()
    return render(
        raw, Options(target, None, load_policy(policies).overridden({"timeout": "5m"})), "chart.yaml"
    )


def policy_file(folder, body, name="policy.yaml"):
    (folder / name).write_text(POLICY_HEAD + body, encoding="utf-8")
    return folder / name
