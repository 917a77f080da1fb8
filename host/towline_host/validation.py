"""pydantic's errors as one line for people. Values are left out, since they may be secrets."""

from pydantic import ValidationError

_SHOWN = 3


def describe(error: ValidationError) -> str:
    problems = []
    for problem in error.errors(include_input=False)[:_SHOWN]:
        where = ".".join(str(part)[:60] for part in problem["loc"])
        cause = "no such key" if problem["type"] == "extra_forbidden" else problem["msg"].removeprefix("Value error, ")
        problems.append(f"{where}: {cause}" if where else cause)
    return "; ".join(problems)
