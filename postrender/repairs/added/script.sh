#!/bin/sh
# What added containers run. The arguments are a number of seconds, then pairs of a verb and a subject.
# The function try_VERB makes one attempt, and sets `seen` to what stands in the way.
#
# script.py drops the comment lines and cuts at the blank ones. Between the first paragraph and the last, each
# is named by its first function and follows those that it calls. Any other change restarts the pods that hold
# the text. Write neither `${` nor `$$`, which Flux's variable substitution and the kubelet would rewrite.

if [ -n "$POSTRENDER_DRY_RUN" ]; then
  shift; echo "postrender: applied as an ordinary object, not run as a hook, so skipping: $*"; exit 0
fi

# Takes a line for each request: METHOD PATH [TYPE BODY]. One curl sends all over one connection.
# shellcheck disable=SC2086 # $2 holds several options for curl.
requests() {
  host=$KUBERNETES_SERVICE_HOST; case $host in *:*) host="[$host]";; esac
  awk -v root="https://$host:$KUBERNETES_SERVICE_PORT" -v as="$1" -v files=/var/run/postrender '
    BEGIN {getline token < (files "/token"); if (as) as = ";g=meta.k8s.io;v=v1;as=PartialObject" as}
    NR > 1 {print "next"}
    {print "request " $1 "\nurl " root $2 "\ngloboff\nsilent\nmax-time 10\nnoproxy *"
      print "cacert " files "/ca.crt\nheader Accept:application/yaml" as
      print "header \"Authorization: Bearer " token "\""
      print "write-out \"\\nHTTP %{http_code} " $2 "\\n\""}
    $3 {print "output /dev/null\nheader Content-Type:application/" $3 "\ndata " $4}' |
    curl --fail-early $2 -K - 2>/dev/null
}

fetch() {
  body=$(echo "GET $1" | requests "$2"); seen=$(printf '%s' "$body" | tail -n 1 | cut -c1-8)
  [ "$seen" = 'HTTP 200' ]
}
has() { printf '%s' "$body" | grep -q "$1"; }

holds() {
  printf '%s' "$body" | awk -v type="$1" '/^[a-z]/ {top = $1} /^  [a-z]/ {key = $1} /^  - / {yes = old = 0}
    top == "metadata:" && /^  generation:/ {generation = $2} top key != "status:conditions:" {next}
    /^  [- ] observedGeneration:/ && $NF < generation {old = 1} /^  [- ] status: "True"/ {yes = !old}
    /^  [- ] type: / && $NF == type && yes {found = 1} END {exit !found}'
}

# The status is that of the latest revision, and a rollout has replaced every pod that it is to replace.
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

# Runs the awk statement $2 for each object in $1, or in the collection $1 if $3 is List. $1 may name several
# objects, as in /api/v1/configmaps/a,b. An object is `ours` if Helm marked it with the release's name or,
# failing that, if it has our mark for deferred objects. With the mark `*`, every object is.
survey() {
  echo "$1" | awk '{at = match($0, "[^/]*$"); n = split(substr($0, at), names, ",")
    for (i = 1; i <= n; i++) print "GET " substr($0, 1, at - 1) names[i]}' | requests "Metadata$3" |
  awk -v owner="$owner" -v mark="$POSTRENDER_MARK" -v excused="$POSTRENDER_EXCUSED_STATUS" -v list="$3" \
    -v asked="$1" '
    function visit(  release, marked, ours) {
      release = has["meta.helm.sh/release-namespace:"] "/" has["meta.helm.sh/release-name:"]
      marked = has["postrender/deferred:"] == "true" || mark && has["postrender/deferred:"] == mark
      ours = mark == "*" || (release != "/" && owner ? release == owner : marked)
      if (has["name:"]) {'"$2"'}
      split("", has); split("", rival); entries = applied = 0
    }
    /^HTTP / {path = $3; answers++; if ($2 == 200) visit(); split("", has)
      if ($2 != 200 && $2 != 404 && $2 != excused) print "HTTP " $2; next}
    list && /^- / {visit()} list {$0 = substr($0, 3)} {gsub(/"/, "")}
    /^  [a-z]/ {key = $1; has[key] = NF > 1 ? $2 : 1} key == "annotations:" && /^    [a-z]/ {has[$1] = $2}
    key != "managedFields:" {next} /^  - / {entries++} /^    manager: / {by = substr($0, 14)}
    /^    operation: / {if (by == "helm" || by == "helm-controller") applied += $2 == "Apply"
      else if (($2 == "Update" || by ~ /^kubectl/) && by ~ /^[A-Za-z0-9._-]+$/) rival[entries - 1] = by}
    /^    subresource: status/ {delete rival[entries - 1]}
    END {if (answers < split(asked, names, ",")) print "HTTP 000"}'
}

# Sends the requests that a survey printed. It fails if that met an error, or one of these does.
carry_out() {
  seen=$(echo "$1" | grep '^HTTP' || echo "$1" | grep . | requests '' '-Z --parallel-max 8' |
    grep '^HTTP' | grep -Ev "^HTTP (20.|404|$POSTRENDER_EXCUSED_STATUS) "); [ -z "$seen" ]
}

nothing_in() { seen="these remain: $(echo "$1" | head -n 20 | tr '\n' ' ')"; [ -z "$1" ]; }

way_out() {
  release=RELEASE; [ -z "$owner" ] || release=$(echo "$owner" | awk -F/ '{print $2 " -n " $1}')
  [ -n "$deleted" ] || echo "postrender: nothing was deleted."
  echo "postrender: Helm now lists the release as uninstalling. To go on, remove what remains and uninstall"
  echo "again, or leave it without its operator: helm uninstall $release --no-hooks"
  echo "To go back, give the last revision of helm history: helm rollback $release REVISION"
}

# An unknown telnet option makes curl hang up as soon as it is connected.
try_tcp() {
  seen='no connection'
  [ "$(curl -gs -m 3 --noproxy '*' -t X=1 -w '%{num_connects}' --url "telnet://$1" </dev/null)" = 1 ]
}

try_http() { seen=$(curl -gsSfk -m 5 -o /dev/null --url "$1" 2>&1); }

try_exists() { fetch "$1" Metadata; }

try_condition() { fetch "$1" && seen='not True' && holds "$(echo "$2" | cut -d= -f2)" && is_current; }

try_complete() {
  fetch "$1" || return 1
  seen='not finished'
  if holds Failed || has '^  phase: Failed'; then seen='it failed'; end=0; return 1; fi
  holds Complete || has '^  phase: Succeeded'
}

try_replicas() {
  fetch "$1" && is_current && seen='not all ready' && printf '%s' "$body" | awk '/^[a-z]/ {top = $1}
    top == "spec:" && /^  replicas:/ || /^  desiredNumberScheduled:/ {want = $2}
    /^  (readyReplicas|numberReady):/ {have = $2} END {exit have + 0 < want + 0}'
}

# Sets `listed` to the plural and scope under which the API version $1 serves the kind that the verb $2 names.
discover() {
  listed=; fetch "$1" && seen='not served yet' && listed=$(printf '%s' "$body" |
    awk -v verb="$2" 'BEGIN {split(verb, word, "=")} /^[- ] kind: / {kind = $NF} /^[- ] name: / {name = $NF}
      /^[- ] namespaced: / && kind == word[2] && name !~ "/" {
        print name "=" ($NF == "true" ? "Namespaced" : "Cluster")}')
}

try_served() { discover "$1" "$2" && [ -n "$listed" ]; }

try_addressed() {
  discover "$1" "$2" || [ "$seen" = 'HTTP 404' ] || return 1
  case $listed in ''|"$(echo "$2" | cut -d= -f3-)") return 0;; esac
  seen="its plural and scope are $listed; state them under kinds in a policy"; end=0; return 1
}

try_bundle() { fetch "$1" && seen='no CA yet' && has '^ *caBundle: .....'; }

# With a rival's entry gone from managedFields, Helm's next apply meets no conflict.
# shellcheck disable=SC2016 # The backticks are for awk, which turns them into quotes.
try_keep() {
  carry_out "$(survey "$1" 'url = "PATCH " path "?fieldManager=postrender "; drop = ""
    if (release != "/" && has["helm.sh/resource-policy:"] != "keep") drop = \
      ",{`op`:`add`,`path`:`/metadata/annotations/helm.sh~1resource-policy`,`value`:`keep`}"
    for (i = entries - 1; i >= 0 && applied; i--) if (i in rival) {
      if (!ENVIRON["POSTRENDER_FORCE"] && rival[i] != "postrender") continue
      at = "`path`:`/metadata/managedFields/" i
      drop = drop ",{`op`:`test`," at "/manager`,`value`:`" rival[i] "`},{`op`:`remove`," at "`}"
    }
    gsub(/`/, "\"", drop); if (drop) print url "json-patch+json [" substr(drop, 2) "]"')"
}

try_owner() { owner=$(survey "$1" 'if (release != "/") print release'); seen=$owner
  case $owner in HTTP*) owner=; return 1;; esac; }

try_delete() {
  deleted=1; carry_out "$(survey "$1" 'if (ours) print "DELETE " path \
    " json {\"propagationPolicy\":\"" ENVIRON["POSTRENDER_PROPAGATION"] "\"}"')"
}

# Only the exact mark counts. Like Helm, it spares what the live object says to keep.
try_prune() {
  carry_out "$(survey "$1" 'if (has["postrender/deferred:"] == mark && has["helm.sh/hook:"] &&
    has["postrender/deferred-with:"] != ENVIRON["POSTRENDER_STAMP"] && has["helm.sh/resource-policy:"] != "keep")
    print "DELETE " asked "/" has["name:"] \
      " json {\"propagationPolicy\":\"" ENVIRON["POSTRENDER_PROPAGATION"] "\"}"' List)"
}

try_gone() { nothing_in "$(survey "$1" 'if (has["deletionTimestamp:"]) print has["name:"]')"; }

try_holder() {
  holder=$(survey "$1" 'print "\"name\":\"" has["name:"] "\",\"uid\":\"" has["uid:"] "\""')
  seen=$holder; case $holder in HTTP*|'') return 1;; esac; export holder
}

adopt() {
  patch=$(survey "$1" 'print "PATCH " path " merge-patch+json {\"metadata\":{\"ownerReferences\":" \
    "[{\"apiVersion\":\"batch/v1\",\"kind\":\"Job\"," ENVIRON["holder"] "}]}}"')
  seen='it is not there'; [ -n "$patch" ] && carry_out "$patch"
}

try_adopt() { adopt "$1"; }

try_ticket() { if adopt "$1"; then ticket=1; else [ -z "$patch" ]; fi; }

# With no completions left to make, the Job is complete, and Kubernetes removes this pod.
try_withdraw() {
  [ -z "$ticket" ] || return 0
  [ -n "$withdrawn" ] || echo "postrender: the chart does not run this Job in this operation, so it withdraws"
  withdrawn=1; trap 'exit 143' TERM
  carry_out "PATCH $1 merge-patch+json {\"spec\":{\"completions\":0,\"parallelism\":0}}" &&
    seen='the pod is still there'; return 1
}

# Another Deployment on the operator's image is taken to serve whatever remains.
try_alone() {
  [ "$(echo "GET $1" | requests | awk -v owner="$owner" '/^- / {seen = 0} {gsub(/"/, "")}
    /^      meta.helm.sh.release-name: / {name = $2}
    /^      meta.helm.sh.release-namespace: / {seen = $2 "/" name == owner}
    /^        [- ] image: / {sub(/@.*/, "", $NF); sub(":[^/]*$", "", $NF)
      if ($NF == ENVIRON["POSTRENDER_OPERATOR_IMAGE"] && !seen) others = 1} END {print others}')" != 1 ] ||
    { echo "postrender: another instance of the operator runs, so its objects are not awaited"; shared=1; }
}

# No release deletes an author's hook, and an object with an owner goes with that.
try_drained() {
  [ -n "$shared" ] || [ -z "$owner" ] || nothing_in "$(survey "$1" 'is_hook = has["helm.sh/hook:"] &&
    !has["postrender/deferred:"]; if (has["finalizers:"] && !ours && !is_hook && !has["ownerReferences:"])
    print has["namespace:"] "/" has["name:"]' List)"
}

# Argo CD names the Application on each of its objects. If it tracks them otherwise, ours cannot be told apart.
try_tracked() {
  seen=$(survey "$1" 'split(has["argocd.argoproj.io/tracking-id:"], id, ":"); print id[1] ? id[1] : "?"')
  case $seen in HTTP*) return 1;; '?') shared=1;; ?*) export application="$seen";; esac
}

# More Deployments run the operator's image than the verb $2 says that this release has.
try_sole() {
  [ "$(echo "GET $1" | requests | awk '/^- / {counted = 0} {gsub(/"/, "")}
    /^        [- ] image: / {sub(/@.*/, "", $NF); sub(":[^/]*$", "", $NF)
      if ($NF == ENVIRON["POSTRENDER_OPERATOR_IMAGE"] && !counted++) n++} END {print n + 0}')" \
    -le "$(echo "$2" | cut -d= -f2)" ] ||
    { echo "postrender: another instance of the operator runs, so its objects are not awaited"; shared=1; }
}

# Argo CD deletes a hook that fails, with its log, so this says at once what it waits for.
try_vacated() {
  [ -n "$shared" ] || nothing_in "$(survey "$1" 'split(has["argocd.argoproj.io/tracking-id:"], id, ":")
    if (has["finalizers:"] && !has["ownerReferences:"] && !(id[1] && id[1] == ENVIRON["application"]))
      print has["namespace:"] "/" has["name:"]' List)" || {
    [ "$seen" = "$said" ] || echo "postrender: only this operator clears their finalizers, and $seen
To go on, delete them or their Application. To leave them without their operator, or if this deletion does not
cascade, take the finalizer pre-delete-finalizer.argocd.argoproj.io off this Application."
    said=$seen; return 1; }
}

try_settled() {
  [ -n "$shared" ] ||
    nothing_in "$(survey "$1" 'if (has["deletionTimestamp:"]) print has["namespace:"] "/" has["name:"]' List)"
}

# script.py puts in place of `exit 1` what running out of time means to the container.
end=$(($(date +%s) + $1)); shift
while [ $# -gt 1 ]; do
  echo "postrender: waiting for $1 $2"; seen='no time was left'
  until [ "$(date +%s)" -le $end ] && "try_$(echo "$1" | cut -d= -f1)" "$2" "$1"; do
    if [ "$(date +%s)" -ge $end ]; then
      echo "postrender: gave up on $1 $2: $seen"
      exit 1
    fi
    sleep 1
  done
  shift 2
done
