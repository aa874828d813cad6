"""What the page draws. These shapes are the page's own, and no part of the API."""

from streamlda.web.panels.overview import overview
from streamlda.web.panels.person import Person
from streamlda.web.panels.topic import Topic
from streamlda.web.questions import Question

__all__ = ["PATHS", "Person", "overview"]

PATHS: dict[str, type[Question]] = {"/panels/person": Person, "/panels/topic": Topic}
