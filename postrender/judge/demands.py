"""What a need asks of a schedule, given its consequence and how closely the deployer watches."""

from postrender.deployers.schedule import Phase, Schedule
from postrender.judge.health import health_of
from postrender.kube import CRD, number
from postrender.needs.graph import Graph
from postrender.needs.model import Need


class Demands:
    def __init__(self, graph: Graph, schedule: Schedule) -> None:
        self.graph, self.schedule = graph, schedule

    def lead(self, need: Need, phase: Phase, is_awaited: bool | None = True) -> int | None:
        """How many steps the prerequisite must be ahead, in one phase; None if any order will do.

        `is_awaited` is about the dependent. With None, the schedule says.
        """
        consequence = need.consequence
        if consequence == "rejected" or consequence == "unknown kind":
            return self._lead_on_the_server(need, phase)
        if consequence == "nothing" or self.is_incidental(need):
            return None
        if consequence == "uninjected":
            # After the install, the injector is in place.
            return int(bool(phase.unit) and not need.retries) if phase.operation == "install" else None
        if phase.awaits == "health":
            return self._lead_for_health(need, phase, is_awaited)
        # Nobody looks at what has no pod.
        return int(phase.pace == "in turn") if need.dependent.pod or consequence == "fails" else None

    def is_incidental(self, need: Need) -> bool:
        """A NetworkPolicy isolates nothing while it is absent. Only a hook is meant to let a hook pass."""
        is_fence = need.prerequisite.core_kind == "NetworkPolicy" and need.consequence == "impaired"
        return is_fence and not all(map(self.schedule.is_hook, (need.prerequisite, need.dependent)))

    def is_in_force(self, need: Need, phase: Phase) -> bool:
        """A webhook matters only to what is sent after its configuration."""
        via = need.via
        return not via or via.core_kind == CRD or self.schedule.precedes(via, need.dependent, phase)

    def is_for_the_removal(self, need: Need) -> bool:
        """The dependent is to go with the release, and surely or likely bears this operator's finalizer."""
        if not need.finalizer:
            return False
        resource = need.dependent
        return self.schedule.removes(resource) or (resource.is_deferred and not resource.is_kept)

    def guesses_a_finalizer(self, need: Need) -> bool:
        """It is for the removal, and only the operator's rights say so."""
        return need.finalizer == "likely" and self.is_for_the_removal(need)

    def is_unsafe_to_finalize(self, need: Need) -> bool:
        """The need is for the operator of a finalizer that may destroy data, if it gets to run."""
        is_operator = bool(need.finalizer) and need.prerequisite.is_server
        return is_operator and not self.graph.is_safe_to_finalize(need.dependent)

    def is_beside_the_install(self, need: Need) -> bool:
        """The install ends as well without it."""
        return need.is_for_injection or self.is_for_the_removal(need)

    def outlasts_health(self, need: Need) -> bool:
        """A kind may come after its maker is healthy. A guess gets no gate, unless health says nothing."""
        is_silent = health_of(self.graph, need.prerequisite) == "none"
        return need.is_for_a_run_time_kind and (is_silent or not (need.is_guess or need.condition))

    def _lead_on_the_server(self, need: Need, phase: Phase) -> int | None:
        if self.schedule.prepares(need.prerequisite):
            return None
        if not need.is_for_admission:
            return None if need.via else int(bool(phase.unit))
        is_guessed = need.is_guess and need.is_for_a_run_time_kind and phase.awaits == "health"
        if is_guessed and self.schedule.is_ahead(need.dependent, need.prerequisite, phase):
            return None  # The author's order says that the kind comes from elsewhere.
        # After the install, kinds are served and webhooks answer.
        return 1 if phase.operation == "install" and self.is_in_force(need, phase) else None

    def _lead_for_health(self, need: Need, phase: Phase, is_awaited: bool | None) -> int | None:
        """It is 1 only where sharing a step fails the operation."""
        resource, other, consequence = need.dependent, need.prerequisite, need.consequence
        if consequence == "unserved":
            return 0 if resource.core_kind == "APIService" else None
        if consequence == "untended":
            return self._lead_of_an_operator(need)
        is_hook = self.schedule.is_hook
        if need.until == "exists":
            has_own_step = other.is_passive and not other.role and is_hook(other) and is_hook(resource)
            return int(has_own_step or (consequence == "fails" and not resource.pod and not need.retries))
        if consequence != "fails" and (health := health_of(self.graph, resource)):
            is_awaited = self.schedule.awaits(resource, phase) if is_awaited is None else is_awaited
            return int(health == "strict" and is_awaited)
        if need.retries:
            return 0
        if consequence == "waits" and resource.pod:
            # The kubelet waits for a Secret or a claim by itself.
            is_unknown = other.is_custom and not health_of(self.graph, other)
            return int(is_unknown or (is_hook(resource) and is_hook(other)))
        if consequence == "crashes":
            has_one_attempt = resource.kind == "Pod" or number(resource.data, "spec", "backoffLimit") == 0
            return int(has_one_attempt and not (resource.pod and resource.pod.waiter))
        return 1

    def _lead_of_an_operator(self, need: Need) -> int | None:
        graph, resource = self.graph, need.dependent
        health, wants_it_ready = health_of(graph, resource), need.until == "ready"
        if wants_it_ready and not health:
            return 1
        if health == "none":
            # It counts as done at once, so what relies on its effect has only the pause between steps.
            is_relied_on = any(other.until != "exists" for other in graph.needs_on(resource))
            return 1 if wants_it_ready and is_relied_on else None
        return 0 if health or "ready" in graph.described(resource) else None
