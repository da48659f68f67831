"""The shell source of added containers. It is constant: whatever comes from a manifest is an argument.

It holds neither `${` nor `$$`, which Flux's variable substitution and the kubelet would rewrite.
The arguments are a number of seconds, then pairs of a verb and a subject.
"""

from collections.abc import Set

TOKEN_FOLDER = "/var/run/postrender"
DRY_RUN_VARIABLE = "POSTRENDER_DRY_RUN"

_API = f"""\
api() {{
  host=$KUBERNETES_SERVICE_HOST; case $host in *:*) host="[$host]";; esac
  as=$1; url=https://$host:$KUBERNETES_SERVICE_PORT$2; shift 2
  body=$(printf 'header = "Authorization: Bearer %s"' "$(cat {TOKEN_FOLDER}/token)" |
    curl -K - -gs -m 10 --noproxy '*' --cacert {TOKEN_FOLDER}/ca.crt -w '\\n%{{http_code}}' \\
      -H "Accept: application/yaml$as" "$@" --url "$url")
  code=$(printf '%s' "$body" | tail -n 1); seen="HTTP $code"; [ "$code" = 200 ]
}}
has() {{ printf '%s' "$body" | grep -q "$1"; }}
metadata=';g=meta.k8s.io;v=v1;as=PartialObjectMetadata'
"""
_HOLDS = """\
holds() {
  printf '%s' "$body" | awk -v type="$1" '/^[a-z]/ {top = $1} /^  [a-z]/ {key = $1} /^  - / {yes = 0}
    top key != "status:conditions:" {next} /^  [- ] status: "True"/ {yes = 1}
    /^  [- ] type: / && $NF == type && yes {found = 1} END {exit !found}'
}
"""
_VERBS = {
    # An unknown telnet option makes curl hang up as soon as it is connected.
    "tcp": """\
try_tcp() {
  seen='no connection'
  [ "$(curl -gs -m 3 --noproxy '*' -t X=1 -w '%{num_connects}' --url "telnet://$1" </dev/null)" = 1 ]
}
""",
    "http": """try_http() { seen=$(curl -gsSfk -m 5 -o /dev/null --url "$1" 2>&1); }\n""",
    "exists": """try_exists() { api "$metadata" "$1"; }\n""",
    "condition": """\
try_condition() { api '' "$1" && seen='not True' && holds "$(echo "$2" | cut -d= -f2)"; }
""",
    "complete": """\
try_complete() {
  api '' "$1" || return 1
  seen='not finished'
  if holds Failed || has '^  phase: Failed'; then seen='it failed'; end=0; return 1; fi
  holds Complete || has '^  phase: Succeeded'
}
""",
    "replicas": """\
try_replicas() {
  api '' "$1" && seen='not all ready' && printf '%s' "$body" | awk '/^[a-z]/ {top = $1}
    top == "spec:" && /^  replicas:/ || /^  desiredNumberScheduled:/ {want = $2}
    /^  (readyReplicas|numberReady):/ {have = $2} /^  observedGeneration:/ {current = 1}
    END {exit !(current && have + 0 >= want + 0)}'
}
""",
    "bundle": """try_bundle() { api '' "$1" && seen='no CA yet' && has '^ *caBundle: .....'; }\n""",
    "keep": """\
try_keep() {
  api "$metadata" "$1" || { [ "$code" = 404 ]; return; }
  ! has 'meta.helm.sh/release-name: ' || has 'helm.sh/resource-policy: keep' ||
    api '' "$1" -X PATCH -H 'Content-Type: application/merge-patch+json' \\
      -d '{"metadata":{"annotations":{"helm.sh/resource-policy":"keep"}}}'
}
""",
    # Once something has stayed, what it depends on is not deleted from under it.
    "delete": """\
try_delete() { [ $status != 0 ] || api '' "$1" -X DELETE || [ "$code" = 202 ] || [ "$code" = 404 ]; }
""",
    "gone": """try_gone() { api "$metadata" "$1" && seen='it is still there'; [ "$code" = 404 ]; }\n""",
    "except": """try_except() { kept="$kept $1"; }\n""",
    "drained": """\
try_drained() {
  api "$metadata"List "$1" || { [ "$code" = 404 ]; return; }
  left=$(printf '%s' "$body" | awk -v kept="$kept " -v kind="$1" '
    function flush() {if (held && !index(kept, " " kind ":" space "/" name " ")) printf " %s/%s", space, name}
    /^- / {flush(); held = 0; space = ""} /^    finalizers:/ {held = 1} {gsub(/"/, "")}
    /^    name: / {name = $2} /^    namespace: / {space = $2} END {flush()}')
  seen="these remain:$left"; [ -z "$left" ]
}
""",
}
_DRY_RUN = f"""\
if [ -n "${DRY_RUN_VARIABLE}" ]; then
  shift; echo "postrender: applied as an ordinary object, not run as a hook, so skipping: $*"; exit 0
fi
"""
_LOOP = """\
end=$(($(date +%s) + $1)); status=0; shift
while [ $# -gt 1 ]; do
  echo "postrender: waiting for $1 $2"
  until "try_$(echo "$1" | cut -d= -f1)" "$2" "$1"; do
    if [ "$(date +%s)" -ge $end ]; then
      echo "postrender: gave up on $1 $2: $seen"; status=FAILURE; break
    fi
    sleep 1
  done
  shift 2
done
exit $status
"""
NETWORK_VERBS = frozenset({"tcp", "http"})


def script(verbs: Set[str], fails: bool) -> str:
    """Only the functions that `verbs` need. Unless `fails`, running out of time is logged and no more."""
    verbs = {verb.partition("=")[0] for verb in verbs}
    return "".join(
        [
            _DRY_RUN if "delete" in verbs or "drained" in verbs else "",
            _API if verbs - NETWORK_VERBS else "",
            _HOLDS if verbs & {"condition", "complete"} else "",
            *(source for verb, source in _VERBS.items() if verb in verbs),
            _LOOP.replace("FAILURE", "1" if fails else "0"),
        ]
    )
