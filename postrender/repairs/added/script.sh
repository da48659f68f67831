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
# Each answer ends with the line HTTP STATUS PATH. One that was cut short has the status 000.
# shellcheck disable=SC2086 # $2 holds several options for curl.
requests() {
  host=$KUBERNETES_SERVICE_HOST; case $host in *:*) host="[$host]";; esac
  awk -v root="https://$host:$KUBERNETES_SERVICE_PORT" -v as="$1" -v files=/var/run/postrender '
    BEGIN {getline token < (files "/token"); if (as) as = ";g=meta.k8s.io;v=v1;as=PartialObject" as}
    NR > 1 {print "next"}
    {print "request " $1 "\nurl " root $2 "\ngloboff\nsilent\nmax-time 10\nnoproxy *"
      print "cacert " files "/ca.crt\nheader Accept:application/yaml" as
      print "header \"Authorization: Bearer " token "\""
      print "write-out \"\\nHTTP %{http_code} " $2 " %{exitcode}\\n\""}
    $3 {print "output /dev/null\nheader Content-Type:application/" $3 "\ndata " $4}' |
    curl --fail-early $2 -K - 2>/dev/null | awk '/^HTTP / && $4 != "0" {$2 = "000"} {print}'
}

# Prints the items of the collection $1, a page at a time, and one line HTTP STATUS for them all.
# A page is whole only if its kind, which follows the items, has arrived.
pages() {
  more=
  while :; do
    page=$(echo "GET $1?limit=200&continue=$more" | requests "$2")
    state=$(printf '%s\n' "$page" | awk '/^[a-z]/ {top = $1} /^kind: / {whole = 1} /^HTTP / {code = $2}
      top == "metadata:" && /^  continue: / {gsub(/"/, ""); more = $2}
      END {print (code && (whole || code != 200) ? code : "000") " " more}')
    [ "$(echo "$state" | cut -c1-3)" = 200 ] || break
    printf '%s\n' "$page" | awk '/^[A-Za-z]/ {top = $1; next} top == "items:"'
    more=$(echo "$state" | cut -c5-); [ -n "$more" ] || break
  done
  echo "HTTP $(echo "$state" | cut -c1-3) $1"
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
# where that cannot be compared, if it has our mark for deferred objects. With the mark `*`, every object is.
survey() {
  if [ -n "$3" ]; then pages "$1" MetadataList; else
    echo "$1" | awk '{at = match($0, "[^/]*$"); n = split(substr($0, at), names, ",")
      for (i = 1; i <= n; i++) print "GET " substr($0, 1, at - 1) names[i]}' | requests Metadata; fi |
  awk -v owner="$owner" -v mark="$POSTRENDER_MARK" -v excused="$POSTRENDER_EXCUSED_STATUS" -v list="$3" \
    -v asked="$1" '
    function visit(  release, marked, ours) {
      if (has["meta.helm.sh/release-name:"] != "")
        release = has["meta.helm.sh/release-namespace:"] "/" has["meta.helm.sh/release-name:"]
      marked = has["postrender/deferred:"] == "true" || mark && has["postrender/deferred:"] == mark
      ours = mark == "*" || (release && owner ? release == owner : marked)
      if (has["name:"] != "") {'"$2"'}
      split("", has)
    }
    /^HTTP / {path = $3; answers++; if ($2 == 200) visit(); split("", has)
      if ($2 != 200 && $2 != 404 && (!excused || $2 != excused)) print "HTTP " $2; next}
    list && /^- / {visit()} list {$0 = substr($0, 3)} {gsub(/"/, "")}
    /^  [a-z]/ {key = $1; has[key] = NF > 1 ? $2 "" : 1} key == "annotations:" && /^    [a-z]/ {has[$1] = $2 ""}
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

try_bundle() { fetch "$1" && seen='no CA yet' && has '^ *caBundle: .....'; }

# The Job was made for the namespace $1. Anywhere else it does nothing, and ends with the status in the verb $2.
try_home() {
  [ "$POSTRENDER_NAMESPACE" != "$1" ] || return 0
  echo "postrender: stopping, since the release is in $POSTRENDER_NAMESPACE but was rendered for $1."
  echo "Upgrade it with the post-renderer's --namespace=$POSTRENDER_NAMESPACE."; exit "$(echo "$2" | cut -d= -f2)"
}

# No hook is told the release's name, but Helm writes it on every ordinary object, such as $1.
try_owner() {
  seen=$(survey "$1" 'if (release) print release " " has["postrender/defers:"]')
  case $seen in HTTP*) return 1;; '') return 0;; *' '?*) defers=1;; esac
  owner=$(echo "$seen" | cut -d' ' -f1); witnessed=1
}

try_named() {
  [ -z "$owner" ] || [ "$owner" = "$1" ] ||
    { echo "postrender: stopping, since the release is $owner but was rendered for $1."; exit 1; }
  owner=$1
}

# Helm would overwrite another's object with a hook, and delete an ordinary one that has become a hook.
objections() {
  survey "$1" 'is_ordinary = release && (!has["postrender/deferred:"] || ENVIRON["handed_back"])
    if (!ours) print has["name:"] " exists, and belongs to " (release ? "the release " release : "no release") \
      ". If it is to be part of this one, run Helm without deferral and with --take-ownership."
    else if (is_ordinary && has["helm.sh/resource-policy:"] != "keep")
      print has["name:"] " is an ordinary object of this release, and Helm would delete it."'
}

# Asks each version that serves the kind until one answers, since a conversion webhook may be down.
# The verb $2 is free=KIND=PLURAL=SCOPE.
try_free() {
  group=$(echo "$1" | cut -d/ -f1-3); failure=
  [ -z "$witnessed" ] || [ -n "$defers" ] || export handed_back=1
  fetch "$group" || { [ "$seen" = 'HTTP 404' ]; return; }
  for version in $(printf '%s' "$body" | awk '/^[- ] version: / {print $NF}'); do
    discover "$group/$version" "$2" || failure=$seen
    [ -n "$listed" ] || continue
    [ "$listed" = "$(echo "$2" | cut -d= -f3-)" ] ||
      { seen="its plural and scope are $listed; state them under kinds in a policy"; end=0; return 1; }
    found=$(objections "$group/$version/$(echo "$1" | cut -d/ -f5-)")
    [ -n "$found" ] || return 0
    failure=$(echo "$found" | grep '^HTTP ') && continue
    echo "$found" | head -n 20 | sed "s|^|postrender: $(echo "$2" | cut -d= -f2)/|"
    echo "postrender: stopping before any change. A running release needs no deferral, so upgrade without it.
To defer, or to roll back, all the same: annotate the object with helm.sh/resource-policy=keep, and give
Helm --server-side=true. After a stopped rollback, roll back to the revision that was deployed, with that flag."
    exit 1
  done
  seen=$failure; [ -z "$failure" ]
}

# Gives deferred objects the annotations by which Helm takes them back.
try_entrust() {
  seen='no ordinary object tells the name of the release'; [ -n "$owner" ] || return 1
  carry_out "$(survey "$1" 'split(owner, by, "/"); if (marked && release != owner) print "PATCH " path \
    "?fieldManager=helm merge-patch+json {\"metadata\":{\"annotations\":{" \
    "\"meta.helm.sh/release-namespace\":\"" by[1] "\",\"meta.helm.sh/release-name\":\"" by[2] "\"}}}"')"
}

try_delete() {
  deleted=1; carry_out "$(survey "$1" 'if (ours) print "DELETE " path \
    " json {\"propagationPolicy\":\"" ENVIRON["POSTRENDER_PROPAGATION"] "\"}"')"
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
  withdrawn=1
  carry_out "PATCH $1 merge-patch+json {\"spec\":{\"completions\":0,\"parallelism\":0}}" &&
    seen='the pod is still there'; return 1
}

# Sets `operators` to a line for each Deployment in $1 that runs the operator's image, with its release.
instances() {
  operators=$(pages "$1" | awk -v excused="$POSTRENDER_EXCUSED_STATUS" '/^- / {counted = 0; name = space = ""}
    /^HTTP / {if ($2 != 200 && (!excused || $2 != excused)) print "HTTP " $2; next} {gsub(/"/, "")}
    /^      meta.helm.sh.release-name: / {name = $2} /^      meta.helm.sh.release-namespace: / {space = $2}
    /^        [- ] image: / {sub(/@.*/, "", $NF); sub(":[^/]*$", "", $NF)
      if ($NF == ENVIRON["POSTRENDER_OPERATOR_IMAGE"] && !counted++) print space "/" name}')
  ! seen=$(echo "$operators" | grep '^HTTP ')
}

# Another Deployment on the operator's image is taken to serve whatever remains.
try_alone() {
  instances "$1" || return 1
  ! printf '%s' "$operators" | grep -Fqvx "$owner" ||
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
  instances "$1" || return 1
  [ "$(echo "$operators" | grep -c .)" -le "$(echo "$2" | cut -d= -f2)" ] ||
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

# As PID 1 a shell ignores SIGTERM without a trap, and it runs a trap at once only while it is in `wait`.
# script.py puts in place of the last `exit 1` what running out of time means to the container.
trap 'kill $! 2>/dev/null; exit 143' TERM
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
done &
wait $!
