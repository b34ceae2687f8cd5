"""Generate src/rootward/v1 from the protos, or with --check, fail if it is out of date.

Beside protoc's messages, each service gets a `Protocol` in `<name>_api.py`: what its class
implements and what its callers hold, whichever transport lies between them. Each proto's
comments go to `<name>_comments.json`, for the OpenAPI document.
"""

import filecmp
import json
import re
import shutil
import subprocess
import sys
import tempfile
from importlib.resources import files
from pathlib import Path

from google.api import annotations_pb2
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

ROOT = Path(__file__).resolve().parent.parent
TARGET = ROOT / "src/rootward/v1"
IMPORTS = ROOT / "build/protos"
SERVICES, METHODS = 6, 2  # field numbers, by which descriptors locate comments


def copy_imports() -> None:
    (IMPORTS / "google/api").mkdir(parents=True, exist_ok=True)
    for name in ("annotations.proto", "http.proto"):
        shutil.copy(Path(annotations_pb2.__file__).with_name(name), IMPORTS / "google/api")


def protocol(file: FileDescriptorProto, modules: dict[str, str]) -> str:
    """`modules` has the module of each message, by its full name."""
    comments = {
        tuple(place.path): " ".join(place.leading_comments.split())
        for place in file.source_code_info.location
    }
    (service,) = file.service
    streams = any(method.server_streaming for method in service.method)
    used = {modules[name] for m in service.method for name in (m.input_type, m.output_type)}
    lines = [
        f"# Generated from {file.name} by tools/generate.py. Do not edit.",
        *(["from collections.abc import AsyncIterator"] if streams else []),
        "from typing import Protocol",
        "",
        f"from rootward.v1 import {', '.join(sorted(used))}",
        "",
        "",
        f"class {service.name}(Protocol):",
        f'    """{comments[SERVICES, 0]}"""',
    ]
    for number, method in enumerate(service.method):
        name = re.sub(r"(?<!^)(?=[A-Z])", "_", method.name).lower()
        takes, gives = (
            f"{modules[name]}.{name.rpartition('.')[2]}"
            for name in (method.input_type, method.output_type)
        )
        head = f"def {name}(self, request: {takes}, /)"
        lines += [
            "",
            f"    {head} -> AsyncIterator[{gives}]:"
            if method.server_streaming
            else f"    async {head} -> {gives}:",
            f'        """{comments[SERVICES, 0, METHODS, number]}"""',
        ]
    return "\n".join(lines) + "\n"


def comments_by_name(file: FileDescriptorProto) -> dict[str, str]:
    found = {}
    for place in file.source_code_info.location:
        if not place.leading_comments or not place.path or len(place.path) % 2:
            continue
        item, names = file, [file.package]
        for number, index in zip(place.path[::2], place.path[1::2], strict=True):
            item = getattr(item, item.DESCRIPTOR.fields_by_number[number].name)[index]
            names.append(item.name)
        found[".".join(names)] = " ".join(place.leading_comments.split())
    return found


def generate(out: Path) -> Path:
    descriptors = out / "descriptors.binpb"
    subprocess.run(
        [
            *(sys.executable, "-m", "grpc_tools.protoc"),
            *(f"-I{path}" for path in (ROOT / "protos", IMPORTS, files("grpc_tools") / "_proto")),
            f"--plugin=protoc-gen-mypy={Path(sys.executable).with_name('protoc-gen-mypy')}",
            *(f"--python_out={out}", f"--mypy_out=quiet:{out}"),
            *(f"--descriptor_set_out={descriptors}", "--include_source_info"),
            *sorted(map(str, (ROOT / "protos/rootward/v1").glob("*.proto"))),
        ],
        check=True,
    )
    package = out / "rootward/v1"
    (package / "__init__.py").write_text('"""Generated from protos/rootward/v1. Do not edit."""\n')
    protos = FileDescriptorSet.FromString(descriptors.read_bytes()).file
    modules = {
        f".{file.package}.{message.name}": f"{Path(file.name).stem}_pb2"
        for file in protos
        for message in file.message_type
    }
    for file in protos:
        comments = json.dumps(comments_by_name(file), indent=0) + "\n"
        (package / f"{Path(file.name).stem}_comments.json").write_text(comments)
        if file.service:
            (package / f"{Path(file.name).stem}_api.py").write_text(protocol(file, modules))
    return package


def main(check: bool) -> None:
    copy_imports()
    with tempfile.TemporaryDirectory() as scratch:
        fresh = generate(Path(scratch))
        names = {path.name for folder in (fresh, TARGET) for path in folder.glob("*.*")}
        _, changed, missing = filecmp.cmpfiles(fresh, TARGET, sorted(names), shallow=False)
        if check and (stale := changed + missing):
            raise SystemExit(f"Out of date: {', '.join(stale)}. Run `make generate`.")
        for name in changed + missing:
            if (fresh / name).exists():
                shutil.copy(fresh / name, TARGET)
            else:
                (TARGET / name).unlink()


if __name__ == "__main__":
    main(check="--check" in sys.argv)
