"""Prints hushbeat-client's public API as lines of Rust, each compiling while its item holds.

Run it from the root of a checkout of any release. It reads rustdoc's JSON, which is not a stable
format, so it is run only to record a release. CI needs only the compiler to check the lines.
"""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = Any

# Only rustdoc gets the variable, since build scripts that watch it would run again.
RUSTDOC = """#!/bin/sh
case "$*" in *"-name hushbeat_client "* | *"-name hushbeat_schemas "*)
  RUSTC_BOOTSTRAP=1 exec rustdoc -Z unstable-options --output-format json "$@"
esac
"""

# An enum's order is not promised, so Ord is not here.
TRAITS = {"Clone", "Copy", "Debug", "Default", "Display", "Eq", "Error", "Hash", "PartialEq"}
TRAITS |= {"Send", "Serialize", "Sync", "Unpin"}


def document() -> list[Json]:
    with tempfile.TemporaryDirectory() as scratch:
        rustdoc = Path(scratch, "rustdoc")
        rustdoc.write_text(RUSTDOC)
        rustdoc.chmod(0o700)
        cargo = ["cargo", "doc", "--no-deps", "--workspace", "--lib", "--target-dir", "target"]
        subprocess.run(cargo, env={**os.environ, "RUSTDOC": str(rustdoc)}, check=True)
    files = (Path(f"target/doc/hushbeat_{crate}.json") for crate in ("client", "schemas"))
    return [json.loads(file.read_text()) for file in files]


def only(tagged: Json) -> tuple[str, Json]:
    [(tag, value)] = tagged.items()
    return tag, value


def path(node: Json) -> str:
    name: str = node["path"].removeprefix("crate::").removeprefix("hushbeat_schemas::")
    match only(node["args"]) if node["args"] else None:
        case "parenthesized", args:
            return f"{name}({', '.join(map(type_, args['inputs']))}){returns(args)}"
        case "angle_bracketed", {"args": args, "constraints": constraints} if args or constraints:
            listed = [arg.get("lifetime") or type_(arg["type"]) for arg in args]
            for each in constraints:
                listed.append(f"{each['name']} = {type_(each['binding']['equality']['type'])}")
            return f"{name}<{', '.join(listed)}>"
    return name


def bounds(nodes: Json) -> str:
    def bound(node: Json) -> str:
        if "outlives" in node:
            return str(node["outlives"])
        trait = node["trait_bound"]
        return ("?" if trait["modifier"] == "maybe" else "") + path(trait["trait"])

    return " + ".join(map(bound, nodes))


def type_(node: Json) -> str:
    match only(node):
        case "primitive" | "generic", name:
            return str(name)
        case "resolved_path", inner:
            return path(inner)
        case "borrowed_ref", inner:
            lifetime = f"{inner['lifetime']} " if inner["lifetime"] else ""
            return f"&{lifetime}{'mut ' * inner['is_mutable']}{type_(inner['type'])}"
        case "impl_trait", inner:
            return f"impl {bounds(inner)}"
        case "tuple", members:
            return f"({', '.join(map(type_, members))})"
        case "slice", inner:
            return f"[{type_(inner)}]"
        case "dyn_trait", inner:
            return f"dyn {' + '.join(path(each['trait']) for each in inner['traits'])}"
        case "function_pointer", {"sig": signature}:
            inputs = (type_(each) for _, each in signature["inputs"])
            return f"fn({', '.join(inputs)}){returns(signature)}"
    raise NotImplementedError(node)


def returns(signature: Json) -> str:
    return f" -> {type_(signature['output'])}" if signature["output"] else ""


def call(name: str, function: Json) -> str:
    """A function with the signature that `name` has, whose body calls it."""
    if function["generics"]["where_predicates"]:
        raise NotImplementedError(f"the `where` of {name}")
    generics = [(each["name"], each["kind"].get("type")) for each in function["generics"]["params"]]
    types = {name: kind["bounds"] for name, kind in generics if kind and not kind["is_synthetic"]}
    declared = [name for name, kind in generics if not kind]
    declared += [f"{name}: {bounds(of)}".rstrip(": ") for name, of in types.items()]
    inputs = {f"a{at}": type_(each) for at, (_, each) in enumerate(function["sig"]["inputs"])}
    head = f"fn api<{', '.join(declared)}>({', '.join(map(': '.join, inputs.items()))})"
    body = f"{name}::<{', '.join(types)}>({', '.join(inputs)})"
    text = f"const _: () = {{ {head}{returns(function['sig'])} {{ {body} }} }};"
    return text.replace("::<>", "").replace("<>", "")


def members(name: str, item: Json, index: Json) -> Iterator[str]:
    kind, inner = only(item["inner"])
    if kind == "function":
        yield call(name, inner)
        return
    if kind == "type_alias":
        yield f"const _: fn({type_(inner['type'])}) -> {name} = |it| it;"
        return
    if kind == "enum":
        for variant in (index[str(id)] for id in inner["variants"]):
            yield f"const _: {name} = {name}::{variant['name']};"
    elif "plain" in inner["kind"]:
        for field in (index[str(id)] for id in inner["kind"]["plain"]["fields"]):
            held = type_(field["inner"]["struct_field"])
            yield f"const _: fn(&{name}) -> &{held} = |it| &it.{field['name']};"

    traits = set()
    for block in (index[str(id)]["inner"]["impl"] for id in inner["impls"]):
        if block["trait"] is None:
            for method in (index[str(id)] for id in block["items"]):
                if method["visibility"] == "public":
                    yield call(f"{name}::{method['name']}", method["inner"]["function"])
        elif not block["is_negative"] and not block["blanket_impl"]:
            traits.add(block["trait"]["path"].rpartition("::")[2])
    yield f"const _: () = {{ fn api() where {name}: {' + '.join(sorted(traits & TRAITS))} {{}} }};"


def main() -> None:
    client, schemas = document()
    index = client["index"]
    for export in (index[str(id)] for id in index[str(client["root"])]["inner"]["module"]["items"]):
        name, id = (export["inner"]["use"][key] for key in ("name", "id"))
        crate, item = client, index.get(str(id))
        if item is None:
            is_type = {"enum", "struct"}.intersection
            crate, items = schemas, schemas["index"].values()
            [item] = (each for each in items if each["name"] == name and is_type(each["inner"]))
        for line in members(name, item, crate["index"]):
            print(line.replace("Self", name))


if __name__ == "__main__":
    main()
