"""Shell functions that look at one address or object. Each sets `seen` to what stands in the way."""

TOKEN_FOLDER = "/var/run/postrender"

HELPERS = {
    # Takes a line for each request: METHOD PATH [TYPE BODY]. One curl sends all over one connection.
    "requests": f"""\
requests() {{
  host=$KUBERNETES_SERVICE_HOST; case $host in *:*) host="[$host]";; esac
  awk -v root="https://$host:$KUBERNETES_SERVICE_PORT" -v as="$1" -v files={TOKEN_FOLDER} '
    BEGIN {{getline token < (files "/token"); if (as) as = ";g=meta.k8s.io;v=v1;as=PartialObject" as}}
    NR > 1 {{print "next"}}
    {{print "request " $1 "\\nurl " root $2 "\\ngloboff\\nsilent\\nmax-time 10\\nnoproxy *"
      print "cacert " files "/ca.crt\\nheader Accept:application/yaml" as
      print "header \\"Authorization: Bearer " token "\\""
      print "write-out \\"\\\\nHTTP %{{http_code}} " $2 "\\\\n\\""}}
    $3 {{print "output /dev/null\\nheader Content-Type:application/" $3 "\\ndata " $4}}' |
    curl --fail-early $2 -K - 2>/dev/null
}}
""",
    "fetch": """\
fetch() {
  body=$(echo "GET $1" | requests "$2"); seen=$(printf '%s' "$body" | tail -n 1 | cut -c1-8)
  [ "$seen" = 'HTTP 200' ]
}
has() { printf '%s' "$body" | grep -q "$1"; }
""",
    "holds": """\
holds() {
  printf '%s' "$body" | awk -v type="$1" '/^[a-z]/ {top = $1} /^  [a-z]/ {key = $1} /^  - / {yes = old = 0}
    top == "metadata:" && /^  generation:/ {generation = $2} top key != "status:conditions:" {next}
    /^  [- ] observedGeneration:/ && $NF < generation {old = 1} /^  [- ] status: "True"/ {yes = !old}
    /^  [- ] type: / && $NF == type && yes {found = 1} END {exit !found}'
}
""",
    # The status is that of the latest revision, and a rollout has replaced every pod that it is to replace.
    "is_current": """\
is_current() {
  seen='an earlier revision is still running'
  printf '%s' "$body" | awk '/^[a-z]/ {top = $1} /^  [a-z]/ {at[top $1] = $2 + 0}
    /^apiVersion: apps/ {rolls = 1} /^kind: ReplicaSet|^    type: OnDelete|^      partition: [1-9]/ {held = 1}
    END {saw = at["status:observedGeneration:"]
      new = at["status:updatedReplicas:"] + at["status:updatedNumberScheduled:"]
      want = at["spec:replicas:"] + at["status:desiredNumberScheduled:"]
      rolling = rolls && !held && (new < want || new < at["status:replicas:"])
      exit rolling || (saw || rolls) && saw < at["metadata:generation:"]}'
}
""",
}

VERBS = {
    # An unknown telnet option makes curl hang up as soon as it is connected.
    "tcp": """\
try_tcp() {
  seen='no connection'
  [ "$(curl -gs -m 3 --noproxy '*' -t X=1 -w '%{num_connects}' --url "telnet://$1" </dev/null)" = 1 ]
}
""",
    "http": """try_http() { seen=$(curl -gsSfk -m 5 -o /dev/null --url "$1" 2>&1); }\n""",
    "exists": """try_exists() { fetch "$1" Metadata; }\n""",
    "condition": """\
try_condition() { fetch "$1" && seen='not True' && holds "$(echo "$2" | cut -d= -f2)" && is_current; }
""",
    "complete": """\
try_complete() {
  fetch "$1" || return 1
  seen='not finished'
  if holds Failed || has '^  phase: Failed'; then seen='it failed'; end=0; return 1; fi
  holds Complete || has '^  phase: Succeeded'
}
""",
    "replicas": """\
try_replicas() {
  fetch "$1" && is_current && seen='not all ready' && printf '%s' "$body" | awk '/^[a-z]/ {top = $1}
    top == "spec:" && /^  replicas:/ || /^  desiredNumberScheduled:/ {want = $2}
    /^  (readyReplicas|numberReady):/ {have = $2} END {exit have + 0 < want + 0}'
}
""",
    "bundle": """try_bundle() { fetch "$1" && seen='no CA yet' && has '^ *caBundle: .....'; }\n""",
}
