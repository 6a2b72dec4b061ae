from dataclasses import replace
from itertools import count

import pytest

from tests.evaluation.fitting.worlds import DRAFT, gather
from tests.evaluation.report.made import HOSTILE
from think2.evaluation.fitting import Dropped, fit_profile

VISITS = count()


@pytest.fixture(scope="module")
def tab(chromium):
    """The tests share it, since a new window costs more than most of them."""
    page = chromium.new_page()
    page.faults = []
    page.on("console", lambda message: page.faults.append(message.text))
    page.on("pageerror", lambda error: page.faults.append(error))
    page.on("request", lambda request: request.url.partition("#")[0] == page.opened or page.faults.append(request.url))
    return page


@pytest.fixture
def visit(tab):
    """Opens a file. The test fails on any error, any breach of the page's policy, and any request."""

    def open_page(path, width=1280, height=800):
        if tab.viewport_size != (size := {"width": width, "height": height}):
            tab.set_viewport_size(size)
        tab.opened = f"{path.as_uri()}?{next(VISITS)}"  # at a new address, no scrolling or form is restored
        tab.goto(tab.opened)
        return tab

    tab.faults.clear()
    yield open_page
    assert tab.faults == []


@pytest.fixture(scope="session")
def calibration():
    fitted = fit_profile(gather(150, {DRAFT: (0.7, 200)}), [DRAFT], effort=0.5, max_error=0.3)
    return replace(fitted, dropped=(Dropped(HOSTILE, "It did not pay."),), notes=(*fitted.notes, HOSTILE))


@pytest.fixture(scope="session")
def missed():
    return fit_profile(gather(120, {DRAFT: (0.7, 200)}), [DRAFT], effort=0.5, max_error=0.05)
