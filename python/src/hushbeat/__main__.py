"""`python -m hushbeat`: the operator's commands, and the author's for a manifest."""

import argparse
import json
import pkgutil
import sys
from importlib import metadata
from pathlib import Path

from hushbeat import _config, _manifest, _native
from hushbeat._commands import COMMANDS, run_command

# The products that this package reports for by itself. Each is also its distribution's name.
INTEGRATIONS = ("vllm", "diffusers")
# The commands that save a choice, and answer with the new status.
SAVED_CHOICES = ("on", "off", "level")


def main() -> int:
    args = _parser().parse_args()
    try:
        if args.command == "diff":
            is_breaking, report = _native.compare_manifests(*map(_checked, (args.old, args.new)))
            print(report)
            return int(is_breaking)
        if getattr(args, "settings", None):
            return _update_manifest(args)
        if args.product is not None:
            return _run(args.command, args.product, args)
        return _run_for_all(args)
    except (OSError, ValueError) as error:
        print(f"hushbeat: {error}", file=sys.stderr)
        return 1


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m hushbeat", description="See what usage telemetry is sent, or stop it."
    )
    parser.set_defaults(argument="", sample=False)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name == "level":
            levels = ("full", "coarse", "inventory")
            command.add_argument(
                "argument", type=str.lower, choices=levels, metavar="|".join(levels)
            )
        elif name == "explain":
            command.add_argument("argument", metavar="file")
        is_for_all = name in (*SAVED_CHOICES, "explain")
        default = "every product" if is_for_all else "those that are installed"
        command.add_argument(
            "product",
            nargs="?",
            help=f"a manifest's file, or {' or '.join(INTEGRATIONS)} (default: {default})",
        )
    commands.choices["preview"].add_argument(
        "--sample", action="store_true", help="fill it with made-up usage, marked as such"
    )
    author = commands.choices["manifest"]
    author.add_argument(
        "--settings",
        metavar="MODULE:CLASS",
        help="write the file's settings from this dataclass or Pydantic model",
    )
    author.add_argument("--name", help="the product's name, for a file that is not there yet")
    author.add_argument("--check", action="store_true", help="fail if it would change, and do not")
    summary = "say what a manifest newly collects, and fail if old data would change its meaning"
    diff = commands.add_parser("diff", help=summary, description=summary)
    diff.add_argument("old", help="the last release's manifest")
    diff.add_argument("new")
    return parser


def _checked(file: str) -> str:
    try:
        return _native.format_manifest(_config.read_manifest(file))
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from error


def _run(command: str, product: str, args: argparse.Namespace) -> int:
    built_in = _native.built_in_manifest(product) if product in INTEGRATIONS else None
    manifest = product if built_in is None else json.loads(built_in)
    version = "" if built_in is None else _installed_version(product)
    return run_command(
        command, manifest, version, argument=args.argument, sample=args.sample, args=[]
    )


def _run_for_all(args: argparse.Namespace) -> int:
    if args.command == "explain":
        # Whichever product explains, it knows all that are built in.
        return _run("explain", INTEGRATIONS[0], args)
    if args.command == "off":
        _native.turn_off_all()
    elif args.command == "on":
        _native.turn_on_all()
    elif args.command == "level":
        _native.save_level_for_all(args.argument)
    command = "status" if args.command in SAVED_CHOICES else args.command
    products = [name for name in INTEGRATIONS if _installed_version(name)] or INTEGRATIONS
    codes = []
    for product in products:
        if command in ("status", "check"):
            print(f"{product}: ", end="")
        codes.append(_run(command, product, args))
    return max(codes)


def _installed_version(distribution: str) -> str:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return ""


def _update_manifest(args: argparse.Namespace) -> int:
    if args.product is None:
        raise ValueError("--settings needs the manifest's file")
    try:
        settings = pkgutil.resolve_name(args.settings)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"--settings cannot be imported: {error}") from error
    file = Path(args.product)
    if args.check:
        try:
            _manifest.check_manifest(file, settings)
        except AssertionError as error:
            raise ValueError(str(error)) from error
        print(f"{file} is up to date")
        return 0

    if file.exists():
        old = _config.read_manifest(file)
    elif args.name:
        old = _native.format_manifest(json.dumps({"name": args.name, "clientId": args.name}))
    else:
        raise ValueError(f"{file} is not there: give --name to make it")
    new = _manifest.regenerate(old, settings)
    if new != old or not file.exists():
        file.write_text(new, encoding="utf-8", newline="")
    change = _manifest.difference(_native.format_manifest(old), _native.format_manifest(new))
    print(change or f"{file} is up to date")
    return 0


if __name__ == "__main__":
    sys.exit(main())
