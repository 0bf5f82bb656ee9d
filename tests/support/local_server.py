"""The play server, in a thread of this process, on a free port of loopback."""

import contextlib
import subprocess
import sys
import threading
from unittest import mock

import coin_envs
from coin_envs.core.game_batch import read_script
from coin_envs.play import server
from coin_envs.play.api import Api
from coin_envs.play.menu import Menu
from coin_envs.play.series import Series


@contextlib.contextmanager
def serving(opponents=(), seed=1):
    """Yield the page's address."""
    api = Api(Menu(None, opponents), seed)
    with server.listen(0) as listener:
        running, address = server.make_server(api), "http://{}:{}".format(*listener.getsockname())
        thread = threading.Thread(target=running.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield address
        finally:
            running.should_exit = True
            thread.join()


@contextlib.contextmanager
def serving_command(*arguments, **options):
    """Run `coin-envs` in a process of its own, with these options of Popen, and yield the address that it prints."""
    command = [sys.executable, "-c", "from coin_envs.commands.main import main; main()", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


def scripted(script, replies, own=()):
    """While this lasts, a game is dealt by a reset's `script`, and the opponent plays `replies` and then its last legal
    action. The person's first actions, `own`, are played at once."""
    deal = Series._deal

    def scripted_deal(series):
        left = iter(replies)
        series.opponent = coin_envs.load_agent(lambda _, mask: next(left, mask.nonzero()[0][-1]), series.game.id)
        series._games.set_script(series._games.rows, read_script(series.game, script))
        scenes = deal(series)
        for action in own:
            scenes += series.play(action)
        return scenes

    return mock.patch.object(Series, "_deal", scripted_deal)
