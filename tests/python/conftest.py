from toy_events import sample  # noqa: F401
