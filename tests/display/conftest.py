import io
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import pytest


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture
def drawn_texts():
    """The text in a rendered figure. A formula would come out in pieces, and so be missed."""

    def render(figure):
        svg = io.StringIO()
        with plt.rc_context({"svg.fonttype": "none"}):
            figure.savefig(svg, format="svg")
        return [
            element.text
            for element in ElementTree.fromstring(svg.getvalue()).iterfind(".//{*}text")
        ]

    return render
