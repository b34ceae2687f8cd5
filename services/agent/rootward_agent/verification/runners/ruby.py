"""RSpec, and the Minitest and test-unit suites that Rake starts."""

import shlex
from collections.abc import Iterator, Sequence

from rootward_agent.verification.runners.project import Project
from rootward_agent.verification.runners.suite import Suite


def find(project: Project) -> Iterator[Suite]:
    for folder in project.outermost("Gemfile", "Rakefile", ".rspec"):
        cases, gemfile = project.cases_in(folder, ".rb"), project.text(folder, "Gemfile")
        bundle = "bundle exec " if gemfile else ""
        specs = [path for path in cases if path.endswith("_spec.rb")]
        # Minitest's specs have the same names.
        named = "\n".join([gemfile, project.text(folder, "spec/spec_helper.rb")]).lower()
        is_rspec = bool(specs) and (project.has(folder, ".rspec") or "rspec" in named)
        if is_rspec:
            yield _rspec(f"{bundle}rspec", folder)
        if project.has(folder, "Rakefile") and (cases != specs if is_rspec else cases):
            yield _rake(f"{bundle}rake test", folder)


def _rspec(command: str, folder: str) -> Suite:
    def narrow(files: Sequence[str]) -> str:
        return f"{script} {shlex.join(files)}"

    script = f"{command} --no-fail-fast"
    return Suite(command, folder, (".rb",), script, narrow=narrow)


def _rake(command: str, folder: str) -> Suite:
    def narrow(files: Sequence[str]) -> str:
        pattern = files[0] if len(files) == 1 else f"{{{','.join(files)}}}"
        return f"{command} TEST={shlex.quote(pattern)}"

    # The task may stand for several, of which the first that fails ends the run.
    return Suite(command, folder, (".rb",), narrow=narrow, may_stop_early=True)
