"""Recognise secrets, and mask them in text that people will read."""

import re
from collections.abc import Iterable, Mapping
from urllib.parse import quote_plus, unquote

MASK = "***"
URL_PASSWORD = r"(://[^\s/@:]{0,200}:)[^\s/]{1,500}@"
"""Matches the password in a URL, after a group that holds the user's name."""

_SHORTEST = 4  # masking "1" or "on" would make a log unreadable
_SECRET_NAME = re.compile(
    r"token|secret|passw(or)?d|passphrase|credential|webhook"
    r"|((?<!mon)keys?|(?<!by)(?<!com)pass|(?<=[a-z0-9]_)pwd|(?<![a-z])(auth|pat))(?![a-z])"
)
_NAMES_A_LOCATION = re.compile(r"[_-](file|path|dir|sock)$")
_ASSIGNMENT = re.compile(r"""(?<![\w-])([\w-]{1,100}+)=("[^"]*"|'[^']*'|[^\s&"']+)""")
_OPTION = re.compile(r"""(?<!\S)(--[\w-]+)\s+("[^"]*"|'[^']*'|[^\s-]\S*)""")
_OTHER_SECRETS_IN_A_COMMAND = re.compile(
    r"""(?<=Bearer\ )[^\s"']+ | (?<=Basic\ )[^\s"']+
    | (?<=\ -u\ )\S+:\S+ | (?<=--user\ )\S+:\S+
    | (?<=\ -p)\S{4,}                           # as mysql takes a password
    | (?<![\w-])(?=[\w-]*\d)[A-Za-z0-9-]{20,}   # a random key, as in a webhook's URL
    """,
    re.VERBOSE,
)


def is_secret_name(name: str) -> bool:
    """Return whether a variable's name says that it holds a secret.

    >>> [is_secret_name(name) for name in ("API_KEY", "PGPASSWORD", "KEYBOARD", "TOKEN_FILE")]
    [True, True, False, False]
    """
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    return bool(_SECRET_NAME.search(words)) and not _NAMES_A_LOCATION.search(words)


def secrets_in(variables: Mapping[str, str]) -> set[str]:
    """Return the texts to mask for some variables. None of them has more than one line."""
    values = [value for name, value in variables.items() if is_secret_name(name)]
    for value in variables.values():
        for found in re.finditer(URL_PASSWORD, value):
            password = value[found.end(1) : found.end() - 1]
            values += [password, unquote(password)]
    lines = {line.strip() for value in values for line in value.splitlines()}
    secrets = {line for line in lines if len(line) >= _SHORTEST} - {"true", "false"}
    return secrets | {quote_plus(secret, errors="surrogateescape") for secret in secrets}


def redact(text: str, secrets: Iterable[str] = ()) -> str:
    """Mask some secrets in a message, and any that a URL or an assignment in it shows.

    >>> redact("GET https://me:pw@host/?page=2&token=abc failed with s3cret", ["s3cret"])
    'GET https://me:***@host/?page=2&token=*** failed with ***'
    """
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, MASK)
    text = re.sub(URL_PASSWORD, rf"\1{MASK}@", text)
    return _ASSIGNMENT.sub(_with_its_value_masked, text)


def redact_command(command: str, secrets: Iterable[str] = ()) -> str:
    """Mask a shell command, in which a secret may also be an argument.

    >>> redact_command("mysqldump -uroot -phunter2 shop --api-key abc")
    'mysqldump -uroot -p*** shop --api-key ***'
    """
    command = _OPTION.sub(_with_its_value_masked, redact(command, secrets))
    return _OTHER_SECRETS_IN_A_COMMAND.sub(MASK, command)


def _with_its_value_masked(found: re.Match[str]) -> str:
    name, value = found.groups()
    if is_secret_name(name) and not value.strip("\"'").startswith("$"):
        return found[0].removesuffix(value) + MASK
    return found[0].removesuffix(value) + redact(value) if "=" in value else found[0]
