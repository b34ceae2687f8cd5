"""Builds the parser service."""

from rootward.services import Runtime
from rootward.v1.parser_api import ParserService
from rootward_parser.service import Parser


def assemble(runtime: Runtime) -> ParserService:
    return Parser(runtime)
