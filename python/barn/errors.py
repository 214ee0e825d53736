"""The exceptions of the package. Each carries the text that the command would print."""


class Error(Exception):
    """Anything that the library reports."""


class UsageError(Error, ValueError):
    """An argument or option makes no sense."""


class NotFoundError(Error, FileNotFoundError):
    """No such file, table or column."""


class InputError(Error, OSError):
    """A file cannot be read or written, is damaged, or uses a feature that barn does not read."""


class AnalysisError(Error):
    """The analysis text is wrong, or failed on an event."""


class SkippedFileWarning(UserWarning):
    """A bad file was left out, as skip_bad_files allows."""
