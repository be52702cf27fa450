"""JMESPath expressions, compiled to closures: with the library's interpreter a record takes over twice as long."""

from collections.abc import Callable
from typing import Any

import jmespath
from jmespath import functions, visitor

from streamstylo.errors import BadRecord
from streamstylo.sources.jsontext import parse_json
from streamstylo.sources.shown import strings_under, wordy

Getter = Callable[[Any], Any]

_NUMBERS = (int, float)


class _Functions(functions.Functions):
    @functions.signature({"types": []}, {"types": ["string"]})
    def _func_strings_under(self, value: object, key: str) -> list[str]:
        return strings_under(value, (key,))

    @functions.signature({"types": []})
    def _func_wordy(self, names: object) -> list[str]:
        return wordy(names)

    @functions.signature({"types": []})
    def _func_from_json(self, value: object) -> Any:
        return parse_json(value.encode()) if isinstance(value, str) else value


_interpreter = visitor.TreeInterpreter(jmespath.Options(custom_functions=_Functions()))


def compile_expression(expression: str) -> Getter:
    """Raises ValueError if the expression is malformed or names an unknown function."""
    tree = jmespath.compile(expression).parsed
    _check_functions(tree)
    return _compile(tree)


def is_true(value: object) -> bool:
    """JMESPath's truth, in which 0 is true."""
    return bool(value) or type(value) in _NUMBERS


def _check_functions(node: Any) -> None:
    if isinstance(node, dict):
        if node["type"] == "function_expression":
            name, given = node["value"], len(node["children"])
            if name not in _Functions.FUNCTION_TABLE:
                raise ValueError(f"Unknown function {name}()")
            signature = _Functions.FUNCTION_TABLE[name]["signature"]
            if given < len(signature) or (given > len(signature) and not signature[-1].get("variadic")):
                raise ValueError(f"{name}() takes {len(signature)} arguments, not {given}")
        for child in node["children"]:
            _check_functions(child)


def _compile(node: dict[str, Any]) -> Getter:
    constant = node.get("value")
    if (path := _path_of(node)) and len(path) == 2:
        outer, key = path
        return lambda value: inner.get(key) if type(value) is dict and type(inner := value.get(outer)) is dict else None
    if node["type"] == "comparator" and constant in ("eq", "ne") and _is_plain_literal(node["children"][1]):
        return _comparison(*node["children"], equal=constant == "eq")
    match node["type"], [_compile(child) for child in node["children"] if isinstance(child, dict)]:
        case "field", _:
            return lambda value: value.get(constant) if type(value) is dict else None
        case "literal", _:
            return lambda value: constant
        case "subexpression" | "pipe" | "index_expression", steps:
            return _chain(steps)
        case "or_expression", [left, right]:
            return lambda value: found if (found := left(value)) or type(found) in _NUMBERS else right(value)
        case "and_expression", [left, right]:
            return lambda value: right(value) if (found := left(value)) or type(found) in _NUMBERS else found
        case "not_expression", [operand]:
            return lambda value: not is_true(operand(value))
        case "multi_select_list", parts:
            return lambda value: None if value is None else [part(value) for part in parts]
        case "index", _ if (place := node["value"]) >= 0:
            return lambda value: value[place] if type(value) is list and place < len(value) else None
        case "function_expression", [_, item] if constant == "contains" and _is_list_literal(node["children"][0]):
            choices = node["children"][0]["value"]
            return lambda value: item(value) in choices
        case "function_expression", [argument] if constant == "wordy":
            return lambda value: wordy(argument(value))
        case "projection" | "filter_projection" | "flatten", [base, *_]:
            return lambda value: (items and _interpret(node, value)) if type(items := base(value)) is list else None
    return lambda value: _interpret(node, value)


def _path_of(node: dict[str, Any]) -> list[str] | None:
    is_path = node["type"] == "subexpression" and all(child["type"] == "field" for child in node["children"])
    return [child["value"] for child in node["children"]] if is_path else None


def _comparison(left: dict[str, Any], right: dict[str, Any], *, equal: bool) -> Getter:
    get, key, wanted = _compile(left), left.get("value"), right["value"]
    if left["type"] == "field":
        return lambda value: ((value.get(key) if type(value) is dict else None) == wanted) is equal
    return lambda value: (get(value) == wanted) is equal


def _is_list_literal(node: dict[str, Any]) -> bool:
    return node["type"] == "literal" and isinstance(node["value"], list)


def _is_plain_literal(node: dict[str, Any]) -> bool:
    return node["type"] == "literal" and isinstance(node["value"], str | None)


def _chain(steps: list[Getter]) -> Getter:
    def follow(value: Any) -> Any:
        for step in steps:
            value = step(value)
        return value

    return follow


def _interpret(node: dict[str, Any], value: Any) -> Any:
    try:
        return _interpreter.visit(node, value)
    except BadRecord:
        raise
    except (ValueError, TypeError, ArithmeticError):
        # The library's message quotes the value, which may be the post.
        name = f"{node['value']}()" if node["type"] == "function_expression" else "an operator"
        raise BadRecord(f"a field expression gave {name} a value of the wrong type") from None
