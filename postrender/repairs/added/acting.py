"""Shell functions of the Jobs that change objects.

A subject may name several objects of one collection, as in `/api/v1/configmaps/a,b`. An object is this
release's if Helm marked it with the release's name or, failing that, if it has our mark for deferred objects.
With the mark `*`, every object counts as that.
"""

MARK_VARIABLE = "POSTRENDER_MARK"
PROPAGATION_VARIABLE = "POSTRENDER_PROPAGATION"
FORCE_VARIABLE = "POSTRENDER_FORCE"
IMAGE_VARIABLE = "POSTRENDER_OPERATOR_IMAGE"
EXCUSED_VARIABLE = "POSTRENDER_EXCUSED_STATUS"

HELPERS = {
    # Runs the awk statement $2 for each object in $1, or in the collection $1 if $3 is List.
    "survey": f"""\
survey() {{
  echo "$1" | awk '{{at = match($0, "[^/]*$"); n = split(substr($0, at), names, ",")
    for (i = 1; i <= n; i++) print "GET " substr($0, 1, at - 1) names[i]}}' | requests "Metadata$3" |
  awk -v owner="$owner" -v mark="${MARK_VARIABLE}" -v excused="${EXCUSED_VARIABLE}" -v list="$3" \\
    -v asked="$1" '
    function visit(  release, marked, ours) {{
      release = has["meta.helm.sh/release-namespace:"] "/" has["meta.helm.sh/release-name:"]
      marked = has["postrender/deferred:"] == "true" || mark && has["postrender/deferred:"] == mark
      ours = mark == "*" || (release != "/" && owner ? release == owner : marked)
      if (has["name:"]) {{'"$2"'}}
      split("", has); split("", rival); entries = applied = 0
    }}
    /^HTTP / {{path = $3; answers++; if ($2 == 200) visit(); split("", has)
      if ($2 != 200 && $2 != 404 && $2 != excused) print "HTTP " $2; next}}
    list && /^- / {{visit()}} list {{$0 = substr($0, 3)}} {{gsub(/"/, "")}}
    /^  [a-z]/ {{key = $1; has[key] = NF > 1 ? $2 : 1}} key == "annotations:" && /^    [a-z]/ {{has[$1] = $2}}
    key != "managedFields:" {{next}} /^  - / {{entries++}} /^    manager: / {{by = substr($0, 14)}}
    /^    operation: / {{if (by == "helm" || by == "helm-controller") applied += $2 == "Apply"
      else if (($2 == "Update" || by ~ /^kubectl/) && by ~ /^[A-Za-z0-9._-]+$/) rival[entries - 1] = by}}
    /^    subresource: status/ {{delete rival[entries - 1]}}
    END {{if (answers < split(asked, names, ",")) print "HTTP 000"}}'
}}
""",
    # Sends the requests that a survey printed. It fails if that met an error, or one of these does.
    "carry_out": f"""\
carry_out() {{
  seen=$(echo "$1" | grep '^HTTP' || echo "$1" | grep . | requests '' '-Z --parallel-max 8' |
    grep '^HTTP' | grep -Ev "^HTTP (20.|404|${EXCUSED_VARIABLE}) "); [ -z "$seen" ]
}}
""",
    "nothing_in": """\
nothing_in() { seen="these remain: $(echo "$1" | head -n 20 | tr '\\n' ' ')"; [ -z "$1" ]; }
""",
    "way_out": """\
way_out() {
  release=RELEASE; [ -z "$owner" ] || release=$(echo "$owner" | awk -F/ '{print $2 " -n " $1}')
  [ -n "$deleted" ] || echo "postrender: nothing was deleted."
  echo "postrender: Helm now lists the release as uninstalling. To go on, remove what remains and uninstall"
  echo "again, or leave it without its operator: helm uninstall $release --no-hooks"
  echo "To go back, give the last revision of helm history: helm rollback $release REVISION"
}
""",
}

VERBS = {
    # With a rival's entry gone from managedFields, Helm's next apply meets no conflict.
    "keep": f"""\
try_keep() {{
  carry_out "$(survey "$1" 'url = "PATCH " path "?fieldManager=postrender "; drop = ""
    if (release != "/" && has["helm.sh/resource-policy:"] != "keep") drop = \\
      ",{{`op`:`add`,`path`:`/metadata/annotations/helm.sh~1resource-policy`,`value`:`keep`}}"
    for (i = entries - 1; i >= 0 && applied; i--) if (i in rival) {{
      if (!ENVIRON["{FORCE_VARIABLE}"] && rival[i] != "postrender") continue
      at = "`path`:`/metadata/managedFields/" i
      drop = drop ",{{`op`:`test`," at "/manager`,`value`:`" rival[i] "`}},{{`op`:`remove`," at "`}}"
    }}
    gsub(/`/, "\\"", drop); if (drop) print url "json-patch+json [" substr(drop, 2) "]"')"
}}
""",
    "owner": """\
try_owner() { owner=$(survey "$1" 'if (release != "/") print release'); seen=$owner
  case $owner in HTTP*) owner=; return 1;; esac; }
""",
    "delete": f"""\
try_delete() {{
  deleted=1; carry_out "$(survey "$1" 'if (ours) print "DELETE " path \\
    " json {{\\"propagationPolicy\\":\\"" ENVIRON["{PROPAGATION_VARIABLE}"] "\\"}}"')"
}}
""",
    "gone": """\
try_gone() { nothing_in "$(survey "$1" 'if (has["deletionTimestamp:"]) print has["name:"]')"; }
""",
    "holder": """\
try_holder() {
  holder=$(survey "$1" 'print "\\"name\\":\\"" has["name:"] "\\",\\"uid\\":\\"" has["uid:"] "\\""')
  seen=$holder; case $holder in HTTP*|'') return 1;; esac; export holder
}
""",
    "adopt": """\
try_adopt() {
  patch=$(survey "$1" 'print "PATCH " path " merge-patch+json {\\"metadata\\":{\\"ownerReferences\\":" \\
    "[{\\"apiVersion\\":\\"batch/v1\\",\\"kind\\":\\"Job\\"," ENVIRON["holder"] "}]}}"')
  seen='it is not there'; [ -n "$patch" ] && carry_out "$patch"
}
""",
    # Another Deployment on the operator's image is taken to serve whatever remains.
    "alone": f"""\
try_alone() {{
  [ "$(echo "GET $1" | requests | awk -v owner="$owner" '/^- / {{seen = 0}} {{gsub(/"/, "")}}
    /^      meta.helm.sh.release-name: / {{name = $2}}
    /^      meta.helm.sh.release-namespace: / {{seen = $2 "/" name == owner}}
    /^        [- ] image: / {{sub(/@.*/, "", $NF); sub(":[^/]*$", "", $NF)
      if ($NF == ENVIRON["{IMAGE_VARIABLE}"] && !seen) others = 1}} END {{print others}}')" != 1 ] ||
    {{ echo "postrender: another instance of the operator runs, so its objects are not awaited"; shared=1; }}
}}
""",
    # No release deletes an author's hook, and an object with an owner goes with that.
    "drained": """\
try_drained() {
  [ -n "$shared" ] || [ -z "$owner" ] || nothing_in "$(survey "$1" 'is_hook = has["helm.sh/hook:"] &&
    !has["postrender/deferred:"]; if (has["finalizers:"] && !ours && !is_hook && !has["ownerReferences:"])
    print has["namespace:"] "/" has["name:"]' List)"
}
""",
    "settled": """\
try_settled() {
  [ -n "$shared" ] ||
    nothing_in "$(survey "$1" 'if (has["deletionTimestamp:"]) print has["namespace:"] "/" has["name:"]' List)"
}
""",
}
