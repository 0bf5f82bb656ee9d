"""The play server, as the page and as a stray request meet it."""

import itertools
import subprocess
import sys

import httpx
import pytest
from local_server import serving
from twins import TWINS

import coin_envs
from coin_envs.core.game_batch import read_script
from coin_envs.play import api as api_module
from coin_envs.play.series import Series


@pytest.fixture(scope="module")
def client():
    with serving() as address, httpx.Client(base_url=address, trust_env=False, timeout=120) as client:
        yield client


def start(client, id="WhichCoin-v0", opponent="greedy"):
    state = client.post("/api/sittings", json={"id": id, "opponent": opponent, "first": 0}).json()
    return f"/api/sittings/{state['key']}", state


def actions(state):
    return [control["action"] for control in state["drawing"]["controls"] if control["action"] is not None]


def test_the_command_serves_the_page_on_loopback():
    program = "from coin_envs.commands.main import main; main()"
    with subprocess.Popen([sys.executable, "-c", program, "play", "--no-browser"], stdout=subprocess.PIPE) as process:
        try:
            address = process.stdout.readline().decode().strip()
            assert address.startswith("http://127.0.0.1:")
            assert "<title>Coin games</title>" in httpx.get(address, trust_env=False, timeout=60).text
        finally:
            process.terminate()


@pytest.mark.parametrize("header", [{"Host": "example.test"}, {"Origin": "http://example.test"}, {"Origin": "null"}])
def test_another_host_or_origin_is_refused(client, header):
    assert client.get("/api/games").status_code == 200
    assert client.get("/api/games", headers=header).status_code == 403


@pytest.mark.parametrize(
    ("request_parts", "status"),
    [
        ({"json": {"id": "WhichCoin-v0", "opponent": "tests/fixtures/agent-v1.safetensors"}}, 400),
        ({"json": {"id": "WhichCoin-v0", "opponent": "search:1000000"}}, 400),
        ({"json": {"id": "WhichCoin-v0", "opponent": "greedy", "first": 2}}, 400),
        ({"json": {"id": "Chess", "opponent": "greedy"}}, 400),
        ({"json": [1]}, 400),
        ({"json": {"id": "x" * 20_000}}, 413),
        ({"content": "{", "headers": {"Content-Type": "application/json"}}, 400),
        ({"data": {"id": "WhichCoin-v0"}}, 415),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(client, request_parts, status):
    response = client.post("/api/sittings", **request_parts)
    assert (response.status_code, list(response.json())) == (status, ["error"])


def test_a_stale_or_illegal_click_changes_nothing(client):
    path, first = start(client, "TacticalGame-v0")
    assert client.post(f"{path}/play", json={"version": 0, "action": actions(first)[0]}).status_code == 200
    before = client.get(path).json()
    clicks = [(0, actions(before)[0], 409), (1, actions(first)[0], 400), (1, 10**30, 400), (1, True, 400)]
    for version, action, status in clicks:
        assert client.post(f"{path}/play", json={"version": version, "action": action}).status_code == status
    assert client.post(f"{path}/next", json={"version": 1}).status_code == 400
    assert client.get(path).json() == before


def test_the_record_and_the_review_wait_for_the_end(client):
    path, _ = start(client)
    assert [client.get(f"{path}/{part}").status_code for part in ("record", "review")] == [409, 409]


def test_the_least_used_game_goes_when_there_are_too_many(client, monkeypatch):
    monkeypatch.setattr(api_module, "MAX_SERIES", 20)
    (used, _), (idle, _) = start(client), start(client)
    for _ in range(20):
        start(client)
        assert client.get(used).status_code == 200
    assert client.get(idle).status_code == 404


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_a_hint_gives_the_champions_probabilities_and_value(client, id):
    path, state = start(client, id)
    hint = client.get(f"{path}/hint").json()
    assert hint["agent"] == "champion" and -1 <= hint["value"] <= 1
    assert sum(entry["chance"] for entry in hint["actions"]) == pytest.approx(1)
    assert {entry["action"] for entry in hint["actions"]} <= set(actions(state))


def test_a_match_is_the_best_of_three(client):
    path, state = start(client, opponent="random")
    tallies = []
    while len(tallies) < 7:
        if state["outcome"] is None:
            state = client.post(f"{path}/play", json={"version": state["version"], "action": actions(state)[-1]}).json()
        else:
            tallies.append(state["match"])
            state = client.post(f"{path}/next", json={"version": state["version"]}).json()
    for tally, following in itertools.pairwise(tallies):
        assert tally["is_over"] == (max(tally["points"]) == 2) == (len(following["outcomes"]) == 1)


@pytest.mark.parametrize("secret", TWINS)
def test_no_response_depends_on_a_secret(client, monkeypatch, secret):
    id, *stories = TWINS[secret]

    def responses(story):
        other, deal = iter(story.actions[1]), Series._deal

        def scripted_deal(series):
            series.opponent = coin_envs.load_agent(lambda observation, mask: next(other), id)
            series._tables.set_script(series._tables.rows, read_script(series.game, story.script(id, 0)))
            return deal(series)

        with monkeypatch.context() as patch:
            patch.setattr(Series, "_deal", scripted_deal)
            path, state = start(client, id)
        seen = [state]
        for version, action in enumerate(story.actions[0]):
            seen.append(client.post(f"{path}/play", json={"version": version, "action": action}).json())
            seen += [client.get(path).json(), client.get(f"{path}/hint").json()]
        assert not any("error" in response for response in seen)
        return [response | {"key": None} for response in seen]

    assert responses(stories[0]) == responses(stories[1])
