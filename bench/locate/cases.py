"""SWE-bench Lite's reports, each with a source release near its base commit."""

import argparse
import json
import os
import sys
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from rootward.config.loading import load_settings
from rootward.services import LOCAL_TENANT
from rootward.v1.common_pb2 import Scope
from rootward.v1.inference_pb2 import EnrichRequest
from rootward.v1.parser_pb2 import IndexRequest, Source
from rootward_cli.wiring import open_runtime


@dataclass(frozen=True)
class Case:
    id: str
    release: str
    report: str
    gold_file: str
    gold_functions: list[str]


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="holds lite.jsonl and lite-releases.jsonl")
    parser.add_argument("releases", type=Path, help="holds each release unpacked as NAME-VERSION")
    return parser


def read_cases(options, split):
    """The split's cases whose release is at hand."""

    def rows(name):
        return map(json.loads, (options.data / name).read_text().splitlines())

    reports = {row["instance_id"]: row["problem_statement"] for row in rows("lite.jsonl")}
    cases = [
        Case(
            row["instance_id"],
            f"{row['pypi_name']}-{row['version']}",
            reports[row["instance_id"]],
            row["gold_files"][0],
            row["gold_functions"] or [],
        )
        for row in rows("lite-releases.jsonl")
        if row["split"] == split
    ]
    present = [case for case in cases if (options.releases / case.release).is_dir()]
    print(f"{len(present)} of the {len(cases)} reports of the {split} split have their release.")
    return sorted(present, key=lambda case: (case.release, case.id))


def runtime():
    """The services, with their state in ROOTWARD_HOME, where indexes last between runs."""
    return open_runtime(load_settings(os.environ))


async def prepare(services, folder):
    """Index and enrich a folder with no chat model, and return its scope."""
    source = Source(folder=str(folder.resolve()))
    request = IndexRequest(scope=Scope(tenant=LOCAL_TENANT), source=source)
    scope = [step async for step in services.parser.index(request)][-1].result.snapshot.scope
    async for _ in services.inference.enrich(EnrichRequest(scope=scope, without_chat=True)):
        pass
    return scope


async def prepared(services, releases, cases):
    """Each case with the scope of its release."""
    for release, group in groupby(cases, key=lambda case: case.release):
        print(release, file=sys.stderr)
        scope = await prepare(services, releases / release)
        for case in group:
            yield case, scope
