"""Playing, and stepping through records, in a terminal."""

import itertools
import re
import textwrap
from collections.abc import Callable, Iterable

from ..agents.agent import Agent
from ..core.position import Position
from ..records.game_record import GameRecord
from ..records.scenes import VIEWS, Scene, Story
from ..utils.escaping import printable
from .hints import LEAST_CHANCE
from .series import Series

_WIDTH = 100
_HELP = "Type a move, or enough of its words to tell it from the rest. Also: moves, hint, rules, quit."
_REPLAY_HELP = "Enter: next, b: back, 0 or 1: that seat's view, all: everything, q: quit"


def play(series: Series, adviser: Agent, keep: Callable[[GameRecord], None]) -> None:
    """Play a series until the player quits or the input ends.

    `adviser` gives the hints. `keep` is called with each game's record, whether the game was finished or not.
    """
    print(_HELP)
    scenes = series.story.scenes
    while True:
        print("", *(line for scene in scenes for line in scene.told()), "", series.now.text(), sep="\n")
        if not series.position.done:
            action = _ask_for_action(series, adviser)
            if action is None:
                keep(series.record())
                return
            scenes = series.play(action)
            continue
        keep(series.record())
        own, other = series.points
        print(f"Best of three: you {own:g}, the opponent {other:g}.{' The match is over.' * series.match_is_over}")
        if _ask("Play again? [y/N] ") not in ("y", "yes"):
            return
        scenes = series.next_game()


def _ask(question: str) -> str:
    try:
        return " ".join(input(question).lower().split())
    except (EOFError, KeyboardInterrupt):
        print()
        return "quit"
    except UnicodeDecodeError:
        return "?"


def _ask_for_action(series: Series, adviser: Agent) -> int | None:
    position = series.position
    words = series.game.text
    labels = {action: words.action_here(position, action) for action in position.legal_actions()}
    print(words.prompt(position), _listing(labels.values()), sep="\n")
    while (typed := _ask("> ")) not in ("quit", "q", "exit"):
        if typed in ("", "moves", "help", "?"):
            print(_listing(labels.values()), _HELP, sep="\n")
        elif typed == "rules":
            print(*(textwrap.fill(rule, _WIDTH) for rule in words.rules(series.game)), sep="\n")
        elif typed == "hint":
            _print_hint(series, adviser)
        elif len(meant := _matching_actions(typed, position, labels)) == 1:
            return meant[0]
        elif meant:
            print("That could be any of these:", _listing(labels[action] for action in meant), sep="\n")
        else:
            print(f"That is not a legal move. One is '{next(iter(labels.values()))}', and 'moves' lists them all.")
    return None


def _matching_actions(typed: str, position: Position, labels: dict[int, str]) -> list[int]:
    """Return the legal actions whose label contains the typed words in order.

    The words on the two sides of an "and" may be typed in either order.
    """
    wanted = re.findall(r"[^\s,.]+", typed)

    def fits(label: str) -> bool:
        remaining = iter(label.lower().split())
        return bool(wanted) and all(word in remaining for word in wanted)

    return [
        action
        for action, label in labels.items()
        if fits(label)
        or fits(re.sub(r"(\w+) and (\w+)", r"\2 and \1", label))
        or typed == position.game.text.action_words(position.game, action).lower()
    ]


def _listing(labels: Iterable[str]) -> str:
    """List the moves, with one line for each group of consecutive moves that differ only in their last word."""
    groups = itertools.groupby((label.rpartition(" ") for label in labels), key=lambda parts: parts[0])
    lines = (f"{start} {' | '.join(parts[2] for parts in group)}".strip() for start, group in groups)
    return "\n".join(textwrap.fill(line, _WIDTH, initial_indent="  ", subsequent_indent="      ") for line in lines)


def _print_hint(series: Series, adviser: Agent) -> None:
    hint = series.hint(adviser)
    print(printable(f"How often {adviser.name} would choose each move (not how often it works):"))
    likely = hint["actions"][: hint["shown"]]
    for entry in likely:
        print(f"  {entry['chance']:4.0%}  {entry['label']}")
    if not likely:
        print(f"  It would choose no move as often as {LEAST_CHANCE:.0%} of the time.")
    if (value := hint["value"]) is not None:
        print(f"  Your expected score: {(value + 1) / 2:.0%}. A win counts 100%, and a game with no winner 50%.")
    for field, remark in (("odds", ""), ("read_odds", ", once the opponent's choices are read")):
        for title, odds in hint[field].items():
            print(f"  {title}{remark}: " + ", ".join(f"{name} {chance:.0%}" for name, chance in odds.items()))


def _print_scene(story: Story, scene: Scene) -> None:
    print(f"\n--- {scene.number} of {len(story.scenes) - 1} ---", *scene.told(), "", scene.text(), sep="\n")


def print_story(story: Story) -> None:
    """Print every scene of a game."""
    for scene in story.scenes:
        _print_scene(story, scene)


def step_through(record: GameRecord, seat: int | None) -> None:
    """Show a game one scene at a time, with keys to go back and to change the view. `seat` is the first view."""
    story = Story.of(record, seat)
    scene = story.scenes[0]
    while True:
        _print_scene(story, scene)
        typed = _ask(f"{_REPLAY_HELP} > ")
        if typed in VIEWS:
            story = Story.of(record, VIEWS[typed])
            scene = story.by_step[scene.step]
        elif typed == "b":
            scene = story.scenes[max(scene.number - 1, 0)]
        elif typed == "" and story.number_after(scene) < len(story.scenes):
            scene = story.scenes[story.number_after(scene)]
        elif typed in ("", "quit", "q"):
            return
