"""Many equal requests at one moment."""

import threading
from concurrent.futures import ThreadPoolExecutor

import httpx

CROWD = 200


def assert_a_crowd_makes_one_build(services, request):
    """Returns that build."""
    together = threading.Barrier(CROWD)
    limits = httpx.Limits(max_connections=CROWD, max_keepalive_connections=0)
    with httpx.Client(limits=limits, timeout=120, trust_env=False) as http:

        def ask(number):
            together.wait()
            return http.post(f"{services[number % len(services)].url}/api/v1/builds", json=request)

        with ThreadPoolExecutor(CROWD) as pool:
            answers = list(pool.map(ask, range(CROWD)))
    assert [answer.text for answer in answers if not answer.is_success] == []
    assert sorted(answer.status_code for answer in answers) == [200] * (CROWD - 1) + [202]
    (build,) = services[0].get("/builds", recipe=request["recipe"])["items"]
    assert {answer.json()["id"] for answer in answers} == {build["id"]}
    return build
