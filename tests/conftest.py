import os

# Tests run side by side, and torch would start a thread for every core in each.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("SDL_VIDEODRIVER", "dummy")


def pytest_configure(config):
    config.addinivalue_line("markers", "property: drives compiled code at random; run again with NUMBA_BOUNDSCHECK=1")
