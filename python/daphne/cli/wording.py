"""The library's messages name Python arguments; on the command line they must name flags."""

import re
from argparse import Namespace

from daphne.cli.flags import PATHS, QUESTION, READING, SEARCH, TOTALS, WANTED, flag

_NAMES = [*READING, *QUESTION, *SEARCH, *WANTED, "max_age", "trusted", "repeats", "history", "against"]
_NAMES += [*TOTALS, *PATHS, "force", "ended", "windows"]
_ANY = "|".join(_NAMES)
_QUOTED = r"""'[^'\n]*'|"[^"\n]*\""""
_MENTION = re.compile(
    rf"""
    (?<!\w)(?:{_QUOTED}) | \w\([^()\n]*\)  # the user's own text, and a method with its settings
    | (?<![\w/.-])(?P<name>{_ANY})=
      (?P<value>{_QUOTED} | \([^()\n]*\) | \[[^][\n]*\] | \{{[^{{}}\n]*\}} | -?\w+(?:\.\d+)?)?
    | ^(?P<subject>{_ANY})(?=\ must\ )
    | (?<=[ (])(?P<bare>{"|".join(name for name in _NAMES if "_" in name)})(?=[).,]*(?:\s|$))
    """,
    re.VERBOSE,
)
_PHRASES = {
    "Model.update": "daphne update",
    "result.effects says": "--report says",
    "Model.explain": "daphne explain",
    "Model.refit": "daphne refit",
    ", or pass a function": "",
    ", or an object such as daphne.search.Guided()": "",
}
_NEXT = re.compile(r"(\nNext +)result\..*(?:\n +.*)*")  # the summary's advice
_ADVICE = {"save": "--save keeps the model", "report": "--report shows what each step was worth"}


def with_flags(message: str, args: Namespace | None = None) -> str:
    """The advice leaves out the flags that `args` has."""
    advice = ", and ".join(text for name, text in _ADVICE.items() if not getattr(args, name, None))
    message = _NEXT.sub(advice and rf"\1{advice}.", message)
    for python, command in _PHRASES.items():
        message = message.replace(python, command)
    return _MENTION.sub(_as_flag, message)


def _as_flag(match: re.Match[str]) -> str:
    name, value = match["name"] or match["subject"] or match["bare"], match["value"]
    if name is None:
        return match[0]
    if name == "history":
        return "FILE"
    if value in (None, "True"):
        return flag(name)
    if value == "False":
        return flag(f"no_{name}")
    if value[0] in "([{":
        value = value[1:-1].replace(": ", "=").replace(", ", " ").replace("None", "none").rstrip(",")
    return " ".join([flag(name), re.sub(r"'([\w.:/-]+)'", r"\1", value)]).rstrip()
