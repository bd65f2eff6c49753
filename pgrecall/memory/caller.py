from pgrecall.projects.context import Context as Caller

__all__ = ["Caller"]
