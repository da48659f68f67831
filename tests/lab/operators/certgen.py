"""kube-webhook-certgen: `create` stores a certificate in a Secret, unless the Secret is there."""

from tests.lab.objects import secret
from tests.lab.operators.operator import option


def main(pod, argv):
    name = option(argv, "secret-name")
    if "create" in argv and not pod.api.get("Secret", name, pod.namespace):
        hosts = option(argv, "host").split(",")
        certificate, key = pod.authority.issue(hosts)
        files = {"ca": pod.authority.certificate, "cert": certificate, "key": key}
        files = {option(argv, f"{part}-name") or part: content for part, content in files.items()}
        pod.api.create(secret(name, pod.namespace, files))
