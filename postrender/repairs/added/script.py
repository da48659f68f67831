"""The shell source of added containers. It is constant: whatever comes from a manifest is an argument.

It holds neither `${` nor `$$`, which Flux's variable substitution and the kubelet would rewrite.
The arguments are a number of seconds, then pairs of a verb and a subject.
"""

from collections.abc import Set

from postrender.repairs.added import acting, observing

DRY_RUN_VARIABLE = "POSTRENDER_DRY_RUN"

_VERBS = observing.VERBS | acting.VERBS
_HELPERS = observing.HELPERS | acting.HELPERS
"""Each comes after those that it calls."""
_DRY_RUN = f"""\
if [ -n "${DRY_RUN_VARIABLE}" ]; then
  shift; echo "postrender: applied as an ordinary object, not run as a hook, so skipping: $*"; exit 0
fi
"""
_LOOP = """\
end=$(($(date +%s) + $1)); shift
while [ $# -gt 1 ]; do
  echo "postrender: waiting for $1 $2"; seen='no time was left'
  until [ "$(date +%s)" -le $end ] && "try_$(echo "$1" | cut -d= -f1)" "$2" "$1"; do
    if [ "$(date +%s)" -ge $end ]; then
      echo "postrender: gave up on $1 $2: $seen"
      {ending}
    fi
    sleep 1
  done
  shift 2
done
"""
_GO_ON = 'echo "postrender: going on without it"; exit 0'
_DELETE_THE_REST = 'while [ $# -gt 1 ]; do [ "$1" != delete ] || try_delete "$2"; shift 2; done; '


def script(verbs: Set[str], fails: bool, guesses: int = 0) -> str:
    """Only the functions that `verbs` need.

    Running out of time is logged and no more, unless `fails`, and also at one of the last `guesses` waits.
    """
    verbs = {verb.partition("=")[0] for verb in verbs}
    parts = [source for verb, source in _VERBS.items() if verb in verbs]
    ending = (_DELETE_THE_REST if "delete" in verbs else "") + _GO_ON
    if fails:
        ending = ("way_out; " if "owner" in verbs else "") + "exit 1"
        ending = f"if [ $# -le {2 * guesses} ]; then {_GO_ON}; fi; {ending}" if guesses else ending
    parts.append(_LOOP.format(ending=ending))
    for name, source in reversed(_HELPERS.items()):
        if any(name in part for part in parts):
            parts.insert(0, source)
    return (_DRY_RUN if verbs & {"delete", "drained"} else "") + "".join(parts)
