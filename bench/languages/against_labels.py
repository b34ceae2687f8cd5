"""Checks the call graph against a labelled sample of call sites.

    python bench/languages/against_labels.py sample FOLDER SUFFIX... [--seed N] [--count N]
    python bench/languages/against_labels.py score FOLDER bench/languages/labels/NAME.tsv

`sample` knows nothing of Rootward. It takes what looks like a call of a name that Universal Ctags
finds defined in the folder, and prints it with its surroundings and the definitions of that name.

A line of labels is a site's `path:line`, its name, and the `path:line` of each definition that it
may run, the declared target first. There is none if it calls something outside the folder.
"""

import json
import random
import re
import subprocess
from collections import defaultdict
from pathlib import Path

import click
from call_graph import calls_by_line, share

FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
CALLABLE = {
    "function",
    "method",
    "singletonMethod",
    "accessor",
    "macro",
    "class",
    "struct",
    "prototype",
}
CONSTRUCTORS = {"constructor", "__construct", "initialize"}
COMMENTS_AND_STRINGS = re.compile(
    r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'(?!\w)|//.*|/\*[\s\S]*?\*/"""
)
RUBY_COMMENTS_AND_STRINGS = re.compile(r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|#.*""")
CALL = re.compile(r"\b([A-Za-z_]\w*)\s*\(")
# Ruby needs no parentheses, so any name after a dot counts too.
RUBY_CALL = re.compile(r"(?<![\w:@])([a-z_]\w*[?!]?(?=\()|(?<=[^.]\.)[a-z_]\w*[?!]?)")


@click.group(help=__doc__)
def main() -> None:
    pass


def _definitions(folder: Path, paths: list[str]) -> dict[str, list[dict]]:
    options = ["--output-format=json", "--fields=+nKS", "--kinds-C=+p", "--kinds-C++=+p"]
    tags = subprocess.run(
        ["ctags", *options, *paths], cwd=folder, stdout=subprocess.PIPE, check=True
    )
    definitions = defaultdict(list)
    for tag in map(json.loads, tags.stdout.splitlines()):
        if tag.get("kind") in CALLABLE:
            definitions["new" if tag["name"] == "initialize" else tag["name"]].append(tag)
    return definitions


@main.command()
@click.argument("folder", type=FOLDER)
@click.argument("suffixes", nargs=-1, required=True)
@click.option("--seed", default=1)
@click.option("--count", default=60)
def sample(folder: Path, suffixes: tuple[str, ...], seed: int, count: int) -> None:
    files = (
        file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.suffix in suffixes
    )
    texts = {path: (folder / path).read_text(errors="replace") for path in sorted(files)}
    definitions, sites = _definitions(folder, list(texts)), []
    for path, text in texts.items():
        noise, call = (
            (RUBY_COMMENTS_AND_STRINGS, RUBY_CALL)
            if path.endswith(".rb")
            else (COMMENTS_AND_STRINGS, CALL)
        )
        code = noise.sub(lambda match: "\n" * match[0].count("\n"), text)
        for line, source in enumerate(code.split("\n"), 1):
            for name in dict.fromkeys(call.findall(source)):
                places = [(tag["path"], tag["line"]) for tag in definitions.get(name, ())]
                if places and (path, line) not in places:
                    sites.append((path, line, name))
    random.Random(seed).shuffle(sites)
    for path, line, name in sites[:count]:
        context = texts[path].split("\n")[max(line - 3, 0) : line]
        site = {"path": path, "line": line, "name": name, "context": context}
        click.echo(json.dumps(site | {"definitions": definitions[name]}))


def _place(text: str) -> tuple[str, int]:
    path, _, line = text.rpartition(":")
    return path, int(line)


def _is_named(symbol_id: str, name: str) -> bool:
    """Whether an edge is about this name, and not another call on its line."""
    *outer, last = re.sub(r"\(.*?\)|#\d+", "", symbol_id.partition("::")[2]).split(".")
    return last.rstrip("=") == name or (last in CONSTRUCTORS and name in ("new", *outer[-1:]))


@main.command()
@click.argument("folder", type=FOLDER)
@click.argument("labels", type=click.File())
def score(folder: Path, labels) -> None:
    ours = calls_by_line(folder)
    inside = found = edges = right = 0
    for site, name, *places in (line.split() for line in labels if not line.startswith("#")):
        targets = [_place(place) for place in places]
        callees = [callee for callee in ours.get(_place(site), ()) if _is_named(callee.id, name)]
        wrong = [c.id for c in callees if not any(c.is_at(*target) for target in targets)]
        inside += bool(targets)
        found += len(wrong) < len(callees)
        edges += len(callees)
        right += len(callees) - len(wrong)
        if wrong or (targets and not callees):
            click.echo(f"{site} {name}: {', '.join(wrong) or 'missed'}")
    click.echo(f"found: {share(found, inside)}\nright: {share(right, edges)}")


if __name__ == "__main__":
    main()
