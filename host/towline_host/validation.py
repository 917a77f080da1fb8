"""pydantic's errors as one line for people. Values are left out, since they may be secrets."""

from pydantic import ValidationError

_SHOWN = 3
# By pydantic's type of error, with its context filled in. Other types keep pydantic's words.
_CAUSES = {
    "extra_forbidden": "no such key",
    "missing": "this is missing",
    "literal_error": "give {expected}",
    "greater_than": "give more than {gt}",
    "greater_than_equal": "give at least {ge}",
    "less_than_equal": "give at most {le}",
    "string_type": "give text, in quotes",
    "string_too_short": "this is empty",
    "string_too_long": "give at most {max_length} characters",
    "value_error": "{error}",
    **dict.fromkeys(("bool_type", "bool_parsing"), "give true or false"),
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "give a whole number"),
    **dict.fromkeys(("float_type", "float_parsing"), "give a number"),
    **dict.fromkeys(("list_type", "tuple_type"), "give a list"),
}


def describe(error: ValidationError) -> str:
    problems = []
    for problem in error.errors(include_input=False)[:_SHOWN]:
        where = ".".join(str(part)[:60] for part in problem["loc"])
        template = _CAUSES.get(problem["type"])
        cause = template.format_map(problem.get("ctx", {})) if template else problem["msg"]
        problems.append(f"{where}: {cause}" if where else cause)
    return "; ".join(problems)
