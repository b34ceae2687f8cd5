"""Writes an application's routes as its framework lists them. Runs in the application's Python."""

import inspect
import json
import re
import sys
from importlib import import_module
from pathlib import Path


def django_routes(settings):
    import os

    import django
    from django.urls import get_resolver

    os.environ["DJANGO_SETTINGS_MODULE"] = settings
    django.setup()

    def walk(resolver, prefix, module):
        module = resolver.urlconf_module if inspect.ismodule(resolver.urlconf_module) else module
        for entry in resolver.url_patterns:
            route = prefix + re.sub(r"^\^|\$$", "", str(entry.pattern))
            if not hasattr(entry, "url_patterns"):
                # REST framework adds an index page, and each route again with a format suffix.
                if entry.name != "api-root" and "format" not in entry.pattern.regex.groupindex:
                    yield "ANY", route, module.__file__
            # The admin builds its routes inside Django, and hands them over as a list.
            elif entry.app_name != "admin":
                yield from walk(entry, route, module)

    return walk(get_resolver(), "/", None)


def flask_routes(target):
    app = load(target)
    for rule in app.url_map.iter_rules():
        view = app.view_functions[rule.endpoint]
        # Flask adds these two by itself.
        for method in rule.methods - {"HEAD", "OPTIONS"}:
            yield method, rule.rule, file_of(getattr(view, "view_class", view))


def fastapi_routes(target):
    for route in load(target).routes:
        if hasattr(route, "endpoint"):
            for method in getattr(route, "methods", None) or ["WEBSOCKET"]:
                yield method, route.path, file_of(route.endpoint)


def load(target):
    module, _, name = target.partition(":")
    name, _, arguments = name.partition("(")
    found = getattr(import_module(module), name)
    if arguments == "app)":
        found(app := import_module("fastapi").FastAPI())
        return app
    return found() if arguments else found


def file_of(view):
    return sys.modules[inspect.unwrap(view).__module__].__file__


if __name__ == "__main__":
    framework, target, output = sys.argv[1:]
    listers = {"django": django_routes, "flask": flask_routes, "fastapi": fastapi_routes}
    Path(output).write_text(json.dumps(list(listers[framework](target))))
