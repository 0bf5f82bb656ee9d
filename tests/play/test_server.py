"""The play server's answers to the page's requests, and to malformed or foreign ones."""

import itertools
import json
import os
import re
import sys
from pathlib import Path
from unittest import mock

import httpx
import pytest
from commands import output_of
from local_server import scripted, serving, serving_command
from sample_policies import Counting
from staged_games import STAGES
from twins import TWINS

import coin_envs
from coin_envs.agents.loading import BUILT_IN
from coin_envs.play import api as api_module
from coin_envs.play import server

RECORD = Path(__file__).parents[1] / "fixtures" / "record-v1.json"


@pytest.fixture(scope="module")
def client():
    with serving([Counting()]) as address, httpx.Client(base_url=address, trust_env=False, timeout=120) as client:
        yield client


def start(client, id="WhichCoin-v0", opponent="greedy"):
    state = client.post("/api/sittings", json={"id": id, "opponent": opponent, "first": 0}).json()
    return f"/api/sittings/{state['key']}", state


def actions(state):
    return [control["action"] for control in state["drawing"]["controls"] if control["action"] is not None]


def test_the_command_serves_the_page_on_loopback():
    with serving_command("play", "--no-browser") as address:
        assert address.startswith("http://127.0.0.1:")
        assert "<title>Coin games</title>" in httpx.get(address, trust_env=False, timeout=60).text


@pytest.mark.parametrize("header", [{"Host": "example.test"}, {"Origin": "http://example.test"}, {"Origin": "null"}])
def test_another_host_or_origin_is_refused(client, header):
    assert client.get("/api/games").status_code == 200
    assert client.get("/api/games", headers=header).status_code == 403


@pytest.mark.parametrize(
    ("request_parts", "status"),
    [
        ({"json": {"id": "WhichCoin-v0", "opponent": "tests/fixtures/agent-v1.safetensors"}}, 400),
        ({"json": {"id": "WhichCoin-v0", "opponent": "search:1000000"}}, 400),
        ({"json": {"id": "WhichCoin-v0", "opponent": "python:sample_policies:Counting"}}, 400),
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
    assert client.get(f"{path}/record").status_code == 409
    assert [client.post(f"{path}/reviews", json={"game": game}).status_code for game in (0, -1)] == [409, 409]


def test_the_least_used_game_goes_when_there_are_too_many(client, monkeypatch):
    monkeypatch.setattr(api_module, "MAX_KEPT", 20)
    (used, _), (idle, _) = start(client), start(client)
    for _ in range(20):
        start(client)
        assert client.get(used).status_code == 200
    assert client.get(idle).status_code == 404


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_a_hint_gives_the_champions_probabilities_and_value(client, id):
    path, state = start(client, id)
    hint = client.get(f"{path}/hint", params={"agent": "champion"}).json()
    assert hint["agent"] == "champion" and -1 <= hint["value"] <= 1
    assert sum(entry["chance"] for entry in hint["actions"]) == pytest.approx(1)
    assert {entry["action"] for entry in hint["actions"]} <= set(actions(state))


def test_a_move_that_the_adviser_hardly_ever_plays_is_not_shown(client):
    with scripted(*STAGES["your coin in reach"][1:]):
        path, _ = start(client)
    hint = client.get(f"{path}/hint", params={"agent": "champion"}).json()
    assert len(hint["actions"]) > 3 and hint["actions"][1]["chance"] < 0.01
    assert hint["shown"] == 1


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
        with scripted(story.script(id, 0), story.actions[1]):
            path, state = start(client, id)
        seen = [state]
        for version, action in enumerate(story.actions[0]):
            seen.append(client.post(f"{path}/play", json={"version": version, "action": action}).json())
            seen.append(client.get(path).json())
            seen += [
                client.get(f"{path}/hint", params={"agent": name}).json() for name in (state["adviser"], "Counting")
            ]
        assert not any("error" in response for response in seen)
        return [response | {"key": None} for response in seen]

    assert responses(stories[0]) == responses(stories[1])


def test_a_review_from_the_players_seat_shows_the_finished_game(client):
    path, state = start(client, opponent="random")
    while state["outcome"] is None:
        state = client.post(f"{path}/play", json={"version": state["version"], "action": actions(state)[-1]}).json()
    key = client.post(f"{path}/reviews", json={"game": 0}).json()["key"]
    scene = f"/api/reviews/{key}/scene"
    end, second = (client.get(scene, params={"view": "0", **more}).json() for more in ({}, {"scene": 1}))
    assert (end["scene"] + 1, end["log"], end["drawing"]) == (end["scenes"], state["log"], state["drawing"])
    assert (second["log"], second["step"]) == (state["log"][:1], 2)
    assert len(client.get(f"{path}/record").json()["steps"]) == end["step"]


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_the_strongest_shipped_agent_is_offered_and_is_asked_first(client, id):
    strongest = "bayes" if id == "WhichCoin-v0" else "grandmaster"
    (game,) = [game for game in client.get("/api/games").json()["games"] if game["id"] == id]
    path, state = start(client, id, strongest)
    assert {"grandmaster", strongest} <= set(game["opponents"]) & set(state["advisers"])
    assert state["adviser"] == game["strongest"] == strongest
    assert not [name for name in BUILT_IN if "command line" in game["descriptions"].get(name, "")]
    assert client.get(f"{path}/hint").json()["agent"] == strongest


def test_a_policy_gives_hints_from_its_memory_of_the_game(client):
    path, state = start(client, "TacticalGame-v0")
    for placed in range(3):
        hints = [client.get(f"{path}/hint", params={"agent": "Counting"}).json() for _ in range(2)]
        assert hints[0] == hints[1] and hints[0]["value"] is None
        assert [entry["action"] for entry in hints[0]["actions"]] == [actions(state)[placed]]
        state = client.post(f"{path}/play", json={"version": placed, "action": actions(state)[-1]}).json()


@pytest.mark.parametrize("id", coin_envs.IDS)
def test_two_agents_play_a_game_to_be_watched_from_any_view(client, id):
    outline = client.post("/api/watch", json={"id": id, "agents": ["greedy", "random"], "first": 1}).json()
    path = f"/api/reviews/{outline['key']}"
    winner = client.get(f"{path}/record").json()["result"]["winner"]
    told = {view: client.get(f"{path}/scene", params={"view": view}).json() for view in ("0", "1", "all")}
    assert outline["names"] == ["greedy", "random"]
    assert "Seat 1 starts." in [line["text"] for line in told["all"]["log"]]
    endings = {"all": f"Seat {winner} wins", str(winner): "You win"}
    for view, scene in told.items():
        assert scene["told"][-1].startswith("Nobody" if winner is None else endings.get(view, "The opponent wins"))


def test_neither_the_page_nor_a_record_can_name_code_to_run(client, tmp_path, monkeypatch):
    (tmp_path / "stray_module.py").write_text("agent = None")
    monkeypatch.syspath_prepend(tmp_path)
    spec, data = "python:stray_module:agent", json.loads(RECORD.read_text())
    opened = client.post("/api/records", json=data | {"names": [spec, spec]}).json()
    assert opened["names"] == [spec, spec] and spec not in opened["advisers"]
    refused = [
        client.post("/api/records", json=data | {"id": f"stray_module:{data['id']}"}),
        client.post("/api/watch", json={"id": data["id"], "agents": [spec, "greedy"]}),
        client.post("/api/watch", json={"id": f"stray_module:{data['id']}", "agents": ["greedy", "greedy"]}),
        client.get(f"/api/reviews/{opened['key']}/analysis", params={"agent": spec}),
        client.get(f"{start(client)[0]}/hint", params={"agent": spec}),
    ]
    assert [response.status_code for response in refused] == [400] * 5
    assert "stray_module" not in sys.modules


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_record_opens_on_the_page_however_it_was_saved(client, encoding):
    content = RECORD.read_text().replace("\n", "\r\n").ljust(50_000).encode(encoding)
    key = client.post("/api/records", content=content, headers={"Content-Type": "application/json"}).json()["key"]
    assert client.get(f"/api/reviews/{key}/record").json()["steps"] == json.loads(RECORD.read_text())["steps"]


@pytest.mark.parametrize("content", [b'{"name": "a package"}', b"\x89PNG"])
def test_another_kind_of_file_is_said_not_to_be_a_game_record(client, content):
    response = client.post("/api/records", content=content, headers={"Content-Type": "application/json"})
    assert response.json()["error"].startswith("not a game record")


@pytest.mark.parametrize("flag", ["--browser", "--no-browser"])
def test_replay_serves_a_record_with_or_without_opening_the_browser(capsys, flag):
    with mock.patch.object(server, "serve") as serve:
        output_of(capsys, "replay", RECORD, flag, "--port", "8123")
    assert serve.call_args.args[1:] == (8123, flag == "--browser")


def test_replay_opens_a_record_in_the_browser(home):
    (home / "game.json").write_bytes(RECORD.read_bytes())
    flags = ["--browser", "--view", "1", "--adviser", "cautious"]
    # This "browser" succeeds without doing anything, so that no real one is tried.
    environment = os.environ | {"BROWSER": "cmd /c rem %s" if os.name == "nt" else "true"}
    with serving_command("replay", "~/game.json", *flags, env=environment) as printed:
        address, key, view = re.fullmatch(r"(.*)#review=(.*)&view=(.*)", printed).groups()
        outline = httpx.get(f"{address}api/reviews/{key}", trust_env=False, timeout=60).json()
    assert (outline["names"], outline["adviser"], view) == (json.loads(RECORD.read_text())["names"], "cautious", "1")
