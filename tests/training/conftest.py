import pytest
from matplotlib.figure import Figure
from quick_pictures import render_once


@pytest.fixture(autouse=True)
def quick_pictures(monkeypatch):
    monkeypatch.setattr(Figure, "savefig", render_once)
