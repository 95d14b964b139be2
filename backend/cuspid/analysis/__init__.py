"""Clinical measurements of an arrangement of teeth, and the attachments that a movement calls for."""

from .attachments import suggest_attachments
from .measurements import analyse

__all__ = ["analyse", "suggest_attachments"]
