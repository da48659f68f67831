"""What a cloud provider would add: addresses for load balancers and Ingresses, and metrics."""

from tests.lab.api import ignoring
from tests.lab.objects import dig

_ADDRESS = {"status": {"loadBalancer": {"ingress": [{"ip": "127.79.0.1"}]}}}


def provide(api):
    balancers = [service for service in api.list("Service") if service["spec"]["type"] == "LoadBalancer"]
    for exposed in balancers + api.list("Ingress"):
        if not dig(exposed, "status", "loadBalancer", "ingress"):
            with ignoring(404):
                api.patch(exposed, _ADDRESS, "status")
    for autoscaler in api.list("HorizontalPodAutoscaler"):
        _judge(api, autoscaler)


def _judge(api, autoscaler):
    target = autoscaler["spec"]["scaleTargetRef"]
    found = api.get(target["kind"], target["name"], autoscaler["metadata"]["namespace"])
    status, reason = ("True", "ReadyForNewScale") if found else ("False", "FailedGetScale")
    if [c["reason"] for c in dig(autoscaler, "status", "conditions", default=[])] != [reason]:
        conditions = [{"type": "AbleToScale", "status": status, "reason": reason}]
        with ignoring(404):
            api.patch(autoscaler, {"status": {"conditions": conditions}}, "status")
