"""The play server, in a thread of this process, on a free port of loopback."""

import contextlib
import threading

from coin_envs.play import server
from coin_envs.play.api import Api
from coin_envs.play.menu import Menu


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
