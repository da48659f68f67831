"""A wait asks for a name that musl resolves with the pod's `ndots`."""

import pytest

from tests.charts import deployment, job, run, service


def waits(ndots, namespace="ns", rules=(), **options):
    pod = {"dnsConfig": {"options": [{"name": "ndots", "value": ndots}]}} if ndots else {}
    client = job("j", hook="post-install", pod=pod, **options)
    result = run(
        deployment("db", namespace=namespace),
        service("db", 5432, namespace=namespace),
        client,
        rules=[*rules],
    )
    return [subject for verb, subject in result.waits("Job/j") if verb in ("tcp", "http")]


@pytest.mark.parametrize(
    ("ndots", "namespace", "hosts"),
    [
        (None, "ns", ["db.ns.svc"]),
        ("3", "ns", ["db.ns.svc"]),
        ("2", "ns", ["db.ns"]),
        ("1", "ns", ["db"]),
        ("0", "ns", []),
        ("2", "data", ["db.data"]),
        ("1", "data", []),
    ],
)
def test_the_name_has_fewer_dots_than_ndots_or_there_is_no_such_wait(ndots, namespace, hosts):
    address = f"db.{namespace}.svc.cluster.local:5432"
    assert waits(ndots, namespace, env={"DB": address}) == [f"{host}:5432" for host in hosts]


@pytest.mark.parametrize(
    ("declared", "awaited"),
    [("http://api.ns.svc/up", "http://api/up"), ("https://example.com/up", "https://example.com/up")],
)
def test_a_declared_address_is_shortened_only_within_the_cluster(declared, awaited):
    assert waits("1", rules=[{"match": {"kind": "Job"}, "needs": [{"http": declared}]}]) == [awaited]
