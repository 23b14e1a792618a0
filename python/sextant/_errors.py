"""What the command says with its exit status."""


class Error(Exception):
    """The query could not be answered. The message names the file, the place and the cause."""

    __module__ = "sextant"


class UsageError(Error, ValueError):
    """The query is wrong, whatever the inputs hold."""

    __module__ = "sextant"


class SextantWarning(UserWarning):
    """The answer may mislead."""

    __module__ = "sextant"


class DamagedInputWarning(SextantWarning):
    """Part of the input was skipped, and the answer covers the rest."""

    __module__ = "sextant"
