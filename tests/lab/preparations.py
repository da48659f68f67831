"""Programs that cannot start until a Job has prepared their database, as `stand_ins.yaml` lists them."""

from fnmatch import fnmatch

from tests.lab.demands import in_job
from tests.lab.pod_inputs import NotYet


class Preparations:
    def __init__(self, entries):
        self._entries = entries
        self.done = []  # (name of the entry, image), in order

    def start(self, pod, argv, connect):
        line = " ".join(argv)
        image = pod.spec["containers"][0]["image"]
        for entry in (entry for entry in self._entries if fnmatch(image, entry["image"])):
            if in_job(pod) and fnmatch(line, entry["job"]):
                if entry.get("connects"):
                    connect()
                self.done.append((entry["name"], image))
            elif any(fnmatch(line, pattern) for pattern in entry["awaited_by"]):
                images = [image for name, image in self.done if name == entry["name"]]
                if not images or (entry.get("for_each_image") and image not in images):
                    raise NotYet(f"no Job has done {entry['name']}")
