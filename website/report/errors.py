"""The one error that the report shows to its user."""


class ReportError(Exception):
    """A page or a result file that cannot be used. The message names the cause."""
