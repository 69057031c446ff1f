"""The package's public API, as one line for each thing that a caller may rely on.

Run as a program, it prints those lines. `tests/release/record` adds them to `released_api.txt`.
"""

from pathlib import Path

import griffe
from griffe import ParameterKind

SOURCE = Path(__file__).parent.parent / "src"
MODULES = ["hushbeat", "hushbeat.diffusers"]
PROTOCOL = {"__enter__", "__exit__"}


def facts():
    package = griffe.load("hushbeat", search_paths=[SOURCE], allow_inspection=False)
    modules = [package.modules_collection[name] for name in MODULES]
    exports = ((module, str(name)) for module in modules for name in module.exports)
    return {fact for module, name in exports for fact in of(f"{module.path}.{name}", module[name])}


def of(name, member):
    yield f"{name} exists"
    if member.is_class:
        for inner, value in member.all_members.items():
            if inner in PROTOCOL:
                yield f"{name}.{inner} exists"
            elif not inner.startswith("_"):
                yield from of(f"{name}.{inner}", value)
    elif member.is_function:
        for position, parameter in enumerate(p for p in member.parameters if p.name != "self"):
            yield from of_parameter(name, position, parameter, member.modules_collection)


def of_parameter(function, position, parameter, modules):
    name, kind = f"{function}({parameter.name})", parameter.kind
    if kind is ParameterKind.var_keyword:
        # The keywords are the members of a TypedDict, as in `**options: Unpack[Options]`.
        if str(parameter.annotation).startswith("Unpack["):
            for keyword in modules[parameter.annotation.slice.canonical_path].all_members:
                yield from (
                    f"{function}({keyword}) is {fact}" for fact in ("a keyword", "optional")
                )
    elif kind is not ParameterKind.var_positional:
        if kind is not ParameterKind.keyword_only:
            yield f"{name} is argument {position + 1}"
        if kind is not ParameterKind.positional_only:
            yield f"{name} is a keyword"
        yield f"{name} is {'required' if parameter.required else 'optional'}"


if __name__ == "__main__":
    print("\n".join(sorted(facts())))
