"""The command line, `Bot` and the HTTP server."""

from typing import TYPE_CHECKING

from kcmc.lazy import lazy_attributes

if TYPE_CHECKING:
    from kcmc.app.bot import Bot, Conversation
    from kcmc.app.figure import explain
    from kcmc.app.reply import Reply

__all__ = ["Bot", "Conversation", "Reply", "explain"]
__getattr__ = lazy_attributes(
    __name__, {"Bot": "bot", "Conversation": "bot", "Reply": "reply", "explain": "figure"}
)
