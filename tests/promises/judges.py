"""Judges of the output that share no code with postrender."""

import difflib
import re

from tests.charts import ARGO_HOOK, HOOK, annotations_of, pod_of, role_of, title, waits_of, wave_of, weight_of

OPERATIONS = ("install", "upgrade", "rollback", "delete", "test")
PHASES = ("PreSync", "Sync", "PostSync")
_FROM_HELM = {"pre-install": 0, "pre-upgrade": 0, "post-install": 2, "post-upgrade": 2}
_OUR_LINE = re.compile(
    r"helm\.sh/hook|argocd\.argoproj\.io/|backoffLimit|annotations|^\s*\{\}\s*$|^\s*null\s*$"
)


def events_of(data):
    return [item.strip() for item in annotations_of(data).get(HOOK, "").split(",") if item.strip()]


def is_hook(data):
    return HOOK in annotations_of(data) or ARGO_HOOK in annotations_of(data)


def slots_of(data):
    """Each (phase, wave) in which Argo CD applies the object."""
    if "Skip" in annotations_of(data).get(ARGO_HOOK, ""):
        return []
    own = [
        PHASES.index(item) for item in annotations_of(data).get(ARGO_HOOK, "").split(",") if item in PHASES
    ]
    phases = (
        own or {_FROM_HELM[event] for event in events_of(data) if event in _FROM_HELM}
        if is_hook(data)
        else [1]
    )
    return [(phase, wave_of(data)) for phase in sorted(phases)]


def documents(raw):
    return re.split(rb"(?m)^---[ \t]*\r?\n", raw)


def lines_lost(before, after):
    """Lines of a document that are gone or changed, other than those of the fields that postrender sets."""
    old, new = before.decode().splitlines(), after.decode().splitlines()
    changes = (
        difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes() if len(old) < 400 else None
    )
    if changes is None:
        rest = iter(new)
        return [line for line in old if not _OUR_LINE.search(line) and line not in rest]
    lost = [line for tag, i, j, _, _ in changes if tag in ("replace", "delete") for line in old[i:j]]
    return [line for line in lost if not _OUR_LINE.search(line)]


def given_title(data):
    """As the chart named it. A twin stands for the hook in whose place it runs."""
    given = annotations_of(data)["postrender/for"] if is_twin(data) else title(data)
    return re.sub(r"-(run|hook)-[0-9a-f]{8}$", "", given)


def is_twin(data):
    return role_of(data) == "copy" and bool(pod_of(data))


def job_order(objects, operation):
    """The author's hook Jobs in the order in which Helm has them run, also those that became ordinary."""

    def hooks(event):
        found = [data for data in objects if data["kind"] in ("Job", "Pod") and event in events_of(data)]
        own = (data for data in found if is_twin(data) or not role_of(data))
        return sorted(own, key=lambda data: (weight_of(data), data["metadata"]["name"]))

    ordered = [*hooks(f"pre-{operation}"), *_inlined(objects, operation), *hooks(f"post-{operation}")]
    return list(map(given_title, [*ordered, *hooks(operation)]))


def _inlined(objects, operation):
    """Each waits for the one before it, and runs if it has no ticket or that is a hook of the operation."""
    jobs = {
        data["metadata"]["name"]: data for data in objects if "postrender/inlined" in annotations_of(data)
    }
    tickets = {data["metadata"]["name"]: events_of(data) for data in objects if data["kind"] == "ConfigMap"}

    def after(data):
        names = (subject.rpartition("/")[2] for verb, subject in waits_of(data) if verb == "complete")
        return [name for name in names if name in jobs]

    chain = []
    while len(chain) < len(jobs):
        (name,) = [name for name, data in jobs.items() if after(data) == chain[-1:]]
        chain.append(name)
    always = ["pre-install", "pre-upgrade", "pre-rollback"]
    return [jobs[name] for name in chain if f"pre-{operation}" in tickets.get(f"{name}-ticket", always)]


def _references(data):
    pod = pod_of(data) if data["kind"] in ("Pod", "Job", "Deployment", "StatefulSet", "DaemonSet") else {}
    yield f"ServiceAccount/{pod.get('serviceAccountName')}"
    for volume in pod.get("volumes") or []:
        for kind, key, field in (
            ("Secret", "secret", "secretName"),
            ("ConfigMap", "configMap", "name"),
            ("PersistentVolumeClaim", "persistentVolumeClaim", "claimName"),
        ):
            if volume.get(key) and not volume[key].get("optional"):
                yield f"{kind}/{volume[key][field]}"


def traps(objects):
    """The layouts of waves that make a sync hang or fail, as a set of descriptions."""
    slots = {title(data): slots_of(data)[0] for data in objects if slots_of(data)}
    applied = [data for data in objects if slots_of(data)]
    final = max((slot for slot in slots.values() if slot[0] == 1), default=None)
    made = {
        f"Secret/{data['spec']['secretName']}": title(data)
        for data in applied
        if data["kind"] == "Certificate"
    }
    users = {}
    found = set()
    for data in applied:
        name, spec, slot = title(data), data.get("spec") or {}, slots_of(data)[0]
        for reference in _references(data):
            users.setdefault(reference, []).append(slot)
            if slots.get(reference, slot) > slot or slots.get(made.get(reference), (-1,)) > slot:
                found.add(f"{name} before {reference}")
        hangs = data["kind"] in ("Ingress", "HorizontalPodAutoscaler") or spec.get("type") == "LoadBalancer"
        short_lived = (
            data["kind"] == "Job" and not is_hook(data) and spec.get("ttlSecondsAfterFinished", 60) < 60
        )
        if (hangs or short_lived or spec.get("paused") or spec.get("suspend")) and slot < final:
            found.add(f"{name} in a wave that is awaited")
        if data["kind"] == "Certificate" and slots.get(f"Issuer/{spec['issuerRef']['name']}", (-1,)) > slot:
            found.add(f"{name} before its issuer")
        key_pair = data["kind"] == "Issuer" and made.get(f"Secret/{spec.get('ca', {}).get('secretName')}")
        if key_pair and slot < final and slots[key_pair] >= slot:
            found.add(f"{name} awaited while its key pair is being issued")
        if data["kind"] == "APIService" and slots.get(f"Service/{spec['service']['name']}", slot) > slot:
            found.add(f"{name} before its Service")
    for name, slot in slots.items():
        if name.startswith("PersistentVolumeClaim/") and slot < min(users.get(name, [final])):
            found.add(f"{name} before its first pod")
    return found


def first_sync_hangs(objects, hidden):
    """Plays a first sync. `hidden` maps a title to the titles that it needs without saying so.

    Returns the object at which the sync would stay, or None.
    """
    named = {title(data): data for data in objects}
    order = sorted({slot for data in objects for slot in slots_of(data)})
    applied, healthy = set(), set()

    def is_healthy(data):
        name, kind = title(data), data["kind"]
        wanted = [reference for reference in _references(data) if not reference.endswith("/None")]
        for reference in wanted + hidden.get(name, []):
            maker = "Certificate/" + reference.partition("/")[2]
            if reference.startswith("Secret/") and maker in named:
                reference = maker
            if reference not in (applied if reference.startswith("Persistent") else healthy):
                return False
        for verb, subject in waits_of(data):
            leaf = subject.partition(".")[0] if verb == "tcp" else subject.rpartition("/")[2]
            awaited = [other for other in named if other.endswith(f"/{leaf}")]
            if not all(other in healthy for other in awaited):
                return False
        if kind == "PersistentVolumeClaim":
            return any(name in _references(named[other]) for other in applied)
        if kind == "Certificate":
            return f"Issuer/{data['spec']['issuerRef']['name']}" in healthy
        return kind != "Ingress" and not (data.get("spec") or {}).get("paused")

    for slot in order:
        wave = [data for data in objects if slot in slots_of(data)]
        applied |= set(map(title, wave))
        while more := {name for name in applied - healthy if is_healthy(named[name])}:
            healthy |= more
        unawaited = slot == order[-1] and (len(order) == 1 or not any(map(is_hook, wave)))
        for data in wave:
            if title(data) not in healthy and (is_hook(data) or not unawaited):
                return title(data)
    return None


def powers_to_harm(before, after):
    """What an output has that a default must not, as a list of descriptions."""
    ours = [data for data in after if role_of(data)]
    ordinary = {given_title(data) for data in after if not role_of(data) and not is_hook(data)}
    found = [
        f"{title(data)} is no ordinary object"
        for data in before
        if not is_hook(data) and title(data) not in ordinary
    ]
    found += [f"{title(data)} is inlined" for data in after if "postrender/inlined" in annotations_of(data)]
    own_names = {data["metadata"].get("name") for data in ours}
    theirs = {title(data): data for data in before}
    for data in ours:
        original = theirs.get(annotations_of(data).get("postrender/for")) if role_of(data) == "copy" else None
        if original:
            # The author's Job gets the rights that the author gave it, and no event of ours.
            is_faithful = data.get("rules") == original.get("rules")
            found += [] if is_faithful else [f"{title(data)} has other rights than its original"]
            continue
        events = {*events_of(data), *annotations_of(data).get(ARGO_HOOK, "").split(",")}
        if pod_of(data) and events & {"pre-delete", "pre-rollback", "post-rollback", "PreDelete"}:
            found.append(f"{title(data)} may hold up an uninstall or a rollback")
        for rule in data.get("rules") or []:
            is_for_ours = rule.get("resourceNames") and own_names >= {*rule["resourceNames"]}
            if not is_for_ours and not {*rule["verbs"]} <= {"get", "list", "watch"}:
                found.append(f"{title(data)} may {rule['verbs']} {rule['resources']}")
    writing = {"delete", "entrust", "ticket", "withdraw"}
    return found + [
        f"{title(data)} writes" for data in after if writing & {verb for verb, _ in waits_of(data)}
    ]
