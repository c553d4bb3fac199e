"""What `Context.elicit` returns. The names are FastMCP's."""

from collections.abc import Generator
from typing import Any, Generic, Literal, TypeVar

T = TypeVar("T")
AnswerT = TypeVar("AnswerT")


class ElicitationError(Exception):
    """The user could not be asked, did not answer in time, or the answer does not fit the form."""

    __module__ = "mcp_box"


# Not dataclasses, whose import would slow down every worker's start.
class _Answer:
    def __await__(self: AnswerT) -> Generator[Any, None, AnswerT]:
        """Gives `elicit` one return type, whether or not it is awaited."""
        yield from ()
        return self

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, vars(self).values()))})"


class AcceptedElicitation(_Answer, Generic[T]):
    """The user filled in the form. `data` has the type that was asked for."""

    __match_args__ = ("data",)
    action: Literal["accept"] = "accept"

    def __init__(self, data: T) -> None:
        self.data = data


class DeclinedElicitation(_Answer):
    """The user refused to answer."""

    action: Literal["decline"] = "decline"


class CancelledElicitation(_Answer):
    """The user closed the form without a choice."""

    action: Literal["cancel"] = "cancel"


Elicitation = AcceptedElicitation[T] | DeclinedElicitation | CancelledElicitation
