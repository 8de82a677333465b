"""The errors that users are meant to read. The command line prints them without a traceback."""


class KcmcError(Exception):
    """Something that the user can put right; the message says what and how."""


class InputError(KcmcError):
    """A file, option or message that cannot be used."""


class GraphUnavailableError(KcmcError):
    """Neo4j cannot be reached or refuses the connection. Trying again later may work."""
