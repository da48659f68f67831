"""What a release has in the cluster at one moment."""

from tests.lab.api import ApiError
from tests.lab.objects import dig, holds, hook_of, is_ours, name_of
from tests.trial.renders import WORKLOADS

BELONGING = "trial/belonging"


def label(obj):
    namespace = obj["metadata"].get("namespace")
    return f"{obj['kind']}/{name_of(obj)}" + (f" in {namespace}" if namespace else "")


def live(api, objects, namespace):
    """Those of the objects that exist, and the claims that outlast a pod, by label."""
    wanted = {
        (
            obj["apiVersion"],
            obj["kind"],
            obj["metadata"].get("name"),
            obj["metadata"].get("namespace") or namespace,
        )
        for obj in objects
    }
    found = [
        claim for claim in api.list("PersistentVolumeClaim", labels=f"!{BELONGING}") if not _is_a_pods(claim)
    ]
    for api_version, kind, name, place in sorted(entry for entry in wanted if entry[2]):
        try:
            found.append(api.get(kind, name, place, api_version))
        except ApiError:  # a conversion webhook is gone; the object is there, or none would be called
            found.append({"kind": kind, "metadata": {"name": name, "namespace": place}})
    return {label(obj): obj for obj in found if obj}


def _is_a_pods(claim):
    return any(owner["kind"] == "Pod" for owner in claim["metadata"].get("ownerReferences", []))


def uids(api, objects, namespace):
    """Ordinary objects only: hooks and inlined Jobs are made anew by design, and a Job may expire."""
    lasting = [obj for obj in objects if not hook_of(obj) and not dig(obj, "spec", "ttlSecondsAfterFinished")]
    lasting = [obj for obj in lasting if not dig(obj, "metadata", "annotations", "postrender/inlined")]
    lasting = [obj for obj in lasting if not is_ours(obj)]
    return {name: obj["metadata"].get("uid") for name, obj in live(api, lasting, namespace).items()}


def remains(api, objects, namespace):
    """What an uninstall left, each as `kept`, `hook` or `terminating`."""
    return {
        name: "terminating" if "deletionTimestamp" in obj["metadata"] else "hook" if hook_of(obj) else "kept"
        for name, obj in live(api, objects, namespace).items()
        if not _is_expiring(obj)
    }


def _is_expiring(obj):
    """Whether such a Job is still there depends only on how long the arm took."""
    return holds(obj, "Complete") and dig(obj, "spec", "ttlSecondsAfterFinished", default=3600) <= 300


def unready(api):
    """The workloads that have not rolled out, and the Jobs that have not completed."""
    workloads = [obj for kind in WORKLOADS for obj in api.list(kind) if not _rolled_out(obj)]
    jobs = [
        job
        for job in api.list("Job")
        if not holds(job, "Complete")
        and not job["spec"].get("suspend")
        and not job["metadata"].get("ownerReferences")
    ]
    return {label(obj): obj for obj in workloads + jobs}


def _rolled_out(workload):
    status, spec = workload["status"], workload["spec"]
    if workload["kind"] == "DaemonSet":
        wanted, counts = status["desiredNumberScheduled"], ["numberReady", "updatedNumberScheduled"]
    else:
        wanted, counts = spec["replicas"], ["readyReplicas", "replicas", "updatedReplicas"]
    strategy = spec.get("updateStrategy", {})
    if strategy.get("type") == "OnDelete" or dig(strategy, "rollingUpdate", "partition"):
        counts.pop()
    current = status.get("observedGeneration") == workload["metadata"]["generation"]
    return current and all(status.get(count, 0) == wanted for count in counts)
