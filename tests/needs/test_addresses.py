import pytest

from tests.charts import deployment, job, obj, run, server

SERVERS = [*server("web", 80), *server("db", 5432), *server("redis", 6379)]


def servers_needed(*objects, **options):
    needs = run(SERVERS, *objects, job("j", hook="post-install", **options)).needs("Job/j")
    return sorted(name.partition("/")[2] for name in needs if name.startswith("Deployment/"))


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("curl -f http://web/healthz", ["web"]),
        ("curl web.ns", ["web"]),
        ("wget -qO- 'http://web.ns.svc.cluster.local:80/'", ["web"]),
        ("timeout 5 nc -z db 5432 && echo up", ["db"]),
        ("pg_isready -h db", ["db"]),
        ("bash -c '</dev/tcp/web/80'", ["web"]),
        ("code=$(curl -s http://web/)", ["web"]),
        (["/usr/bin/curl", "--url", "http://web"], ["web"]),
        ("curl http://web.other.svc/", []),
        ("curl http://web.example.com/", []),
        ("curl http://web:8080/", []),
        ("curl http://website/ http://my-web/", []),
        ("curl https://example.com/web", []),
        ("curl -d http://web/ https://example.com", []),
        ("""curl --json '{"url": "http://web/"}' https://example.com""", []),
        ("curl http://web/ || true", []),
        ("if curl http://web/; then upgrade; fi", []),
        ("while curl http://web/; do sleep 1; done", []),
        ("for n in 1 2; do wget -q web/quiet && break; sleep 2; done; true", []),
        ("curl http://web/; echo finished", []),
        ("set -e; curl http://web/; echo finished", ["web"]),
        ("ping() { curl http://web/; }; ping || exit 1; migrate", ["web"]),
        ("curl http://web/ ((( done fi '", []),
        ("# curl http://web/\nmigrate", []),
        ("echo http://web/", []),
        ("certgen create --host=web,web.ns.svc", []),
        ("openssl req --host=db", []),
        ("psql -h db", ["db"]),
        ("exec 3<>/dev/tcp/web/80", ["web"]),
        ("while ! </dev/tcp/web/80; do sleep 1; done", ["web"]),
        ('URL=http://web; curl -f "$URL/a"', ["web"]),
        ('curl -f "${URL:-http://web}/a"', ["web"]),
        ("set -e; for host in web other; do curl -f http://$host/; done", ["web"]),
        ('retry() { for n in 1 2; do "$@" && return; sleep 1; done; return 1; }; retry curl -f web', ["web"]),
        ('if [ "false" = "true" ]; then curl -f web; fi', []),
        ("curl -d @- web <<E || true\na\nE\n", []),
        (["kubectl", "exec", "far", "--", "sh", "-c", "curl web"], []),
    ],
)
def test_a_probe_is_a_need_and_a_mention_is_not(command, expected):
    assert servers_needed(run=command) == expected


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        ({"URL": "postgres://user:pw@db:5432/app"}, ["db"]),
        ({"URL": "postgres://db/app"}, ["db"]),
        ({"DB_HOST": "db"}, ["db"]),
        ({"BROKERS": "x:1,redis:6379"}, ["redis"]),
        ({"CACHE_TYPE": "redis"}, []),
        ({"URL": "redis://cache.example.com:6379"}, []),
        ({"DB_NAME": "db"}, []),
        ({"PUBLIC_URL": "http://web:80"}, []),
    ],
)
def test_a_data_store_is_known_by_its_port(env, expected):
    assert servers_needed(env=env) == expected


def test_variables_are_followed_into_a_probe():
    assert servers_needed(env={"HOST": "web", "URL": "http://$(HOST)/"}, run='curl "${URL}"') == ["web"]


def test_a_mounted_script_and_a_mounted_setting_are_read():
    config = obj(
        "ConfigMap", "c", data={"probe.sh": "curl http://web", "app.yaml": "database:\n  host: db\n"}
    )
    pod = {"volumes": [{"name": "c", "configMap": {"name": "c"}}]}
    assert servers_needed(config, pod=pod, run=["sh", "/c/probe.sh"]) == ["db", "web"]
    assert servers_needed(config, pod=pod, run=["migrate"]) == ["db"]


def test_no_need_rests_on_a_secret():
    assert servers_needed(obj("Secret", "s", stringData={"url": "db:5432"}), secrets=["s"]) == []


def test_a_long_running_pod_needs_a_service_only_through_an_init_container():
    probe = {"initContainers": [{"name": "w", "image": "busybox", "command": ["nc", "-z", "db", "5432"]}]}
    assert run(SERVERS, deployment("app", env={"DB": "db:5432"})).needs("Deployment/app") == set()
    assert run(SERVERS, deployment("app", pod=probe)).needs("Deployment/app") == {
        "Service/db",
        "Deployment/db",
    }


def test_variables_that_double_each_other_stay_small():
    env = {"V0": "x"} | {f"V{number}": f"$(V{number - 1})" * 50 for number in range(1, 60)}
    assert servers_needed(env=env | {"DB": "db:5432"}) == ["db"]


@pytest.mark.parametrize(
    ("command", "waits"),
    [
        ("set -e; for page in a b; do curl -f web/$page; done", [("tcp", "web.ns.svc:80")]),
        ("until curl -f web; do sleep 1; done", []),
        ("for n in 1 2; do curl -f web && break; sleep 1; done; curl -f web/a", []),
        ("for n in $(seq 30); do curl -f web && exit 0; sleep 1; done; exit 1", []),
    ],
)
def test_a_loop_over_items_is_no_retry(command, waits):
    assert run(SERVERS, job("j", hook="post-install", run=command), target="helm").waits("Job/j") == waits


@pytest.mark.parametrize(
    ("command", "waits"),
    [
        ("for f in a b; do psql -h db -f $f || exit 1; sleep 1; done", True),
        ("while read f; do psql -h db -f $f; sleep 1; done < /files", True),
        ("for f in a b; do echo $f; done; sleep 5; psql -h db", True),
        ("until psql -h db; do sleep 1; done", False),
        ("pause() { sleep 1; }; until psql -h db; do pause; done", False),
        ("for n in $(seq 30); do psql -h db && break; sleep 1; done", False),
        ("while ! pg_isready -h db | grep accepting; do sleep 1; done", False),
    ],
)
def test_only_a_loop_that_waits_spares_a_job_the_wait_for_its_data_store(command, waits):
    assert (
        bool(run(SERVERS, job("j", hook="post-install", run=command), target="helm").waits("Job/j")) == waits
    )
