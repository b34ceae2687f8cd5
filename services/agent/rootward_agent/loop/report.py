"""The report that ships with a patch, in Markdown."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from rootward.enums import word
from rootward.text import clip, counted, listed
from rootward.v1 import run_pb2 as pb
from rootward.v1.graph_pb2 import GetImpactResponse, Reached
from rootward.v1.inference_pb2 import ToolCall
from rootward.v1.vector_pb2 import LocateResponse
from rootward.v1.verification_pb2 import Check, Verification
from rootward_agent.runs.spending import tokens_of
from rootward_agent.runs.state import RunState
from rootward_agent.runs.summary import title_of

_LISTED = 8
_FAILING_LINES = 12
_PASSING_LINES = 3
_WIDEST_LINE = 200


def write_report(state: RunState, result: pb.RunResult, impact: GetImpactResponse) -> str:
    findings = {finding.stage: finding for finding in state.notebook.findings}

    def found(stage: "pb.Stage.ValueType") -> list[str]:
        finding = findings.get(stage, pb.Finding())
        return [finding.text, _bullets(map(_code, finding.symbols))]

    path = _bullets(
        f"{title}: {findings[stage].text}"
        for stage, title in ((pb.STAGE_UNDERSTAND, "The fault"), (pb.STAGE_EXPLORE, "The search"))
        if stage in findings
    )
    sections = {
        "Changed tests": list(_changed_tests(result.submission.verification)),
        "Root cause": found(pb.STAGE_ROOT_CAUSE),
        "Introduced by": list(_introduction(result)),
        "Path to it": [path, what_ranking_lacked(state.briefed.suspects) if state.briefed else ""],
        "Similar sites": found(pb.STAGE_GENERALISE),
        "Design": [*found(pb.STAGE_DESIGN), *found(pb.STAGE_SCRUTINISE)],
        "Requirements": [_bullets(_checklist(state))],
        "Evidence": list(_evidence(result.submission)),
        "Impact": [_bullets(_impact(impact))],
        "Spent": [tokens_line(result.spent)],
    }
    blocks = [f"# {title_of(state.started.task)}", _verdict(state, result), result.answer]
    for title, parts in sections.items():
        if any(parts):
            blocks += [f"## {title}", *parts]
    return "\n\n".join(filter(None, blocks)) + "\n"


def what_ranking_lacked(suspects: LocateResponse) -> str:
    if not (suspects.pending and suspects.files):
        return ""
    files = counted(suspects.pending, "file")
    return f"The suspects were ranked before enrichment was done, by the words alone of {files}."


def tokens_line(spent: pb.Spent) -> str:
    usage = spent.usage
    cached = f", {usage.cached_tokens:,} of them cached" if usage.cached_tokens else ""
    cost = f", at a cost of {usage.cost:.4f}" if usage.cost else ""
    return (
        f"{tokens_of(spent):,} tokens ({usage.prompt_tokens:,} read{cached}; "
        f"{usage.completion_tokens:,} written) in {counted(spent.steps, 'step')} and "
        f"{spent.seconds:,.0f} s{cost}."
    )


def _verdict(state: RunState, result: pb.RunResult) -> str:
    """What a reader must know first: the verdict, why, the commit and the counts."""
    verification = result.submission.verification
    status = "cancelled" if result.exit == pb.EXIT_CANCELLED else word(pb.RunStatus, result.status)
    reason = result.reason
    if result.status == pb.RUN_STATUS_VERIFIED:
        reason = verification.proof
        if verification.changed_tests:
            reason += " A person accepted its changes to existing tests."
    elif result.patch and 0 < state.notebook.stage < pb.STAGE_IMPLEMENT:
        reason += " The diff holds the agent's experiments, and is no fix."
    # A reason may end with a command's output.
    sentences, *output = reason.split("Its output:\n", 1)
    facts = []
    if result.commit:
        # When they are the patch, the base is the commit itself.
        is_dirty = state.started.snapshot.uncommitted and not state.started.given.applied
        changes = ", with uncommitted changes" if is_dirty else ""
        facts.append(f"Commit: `{result.commit[:12]}`{changes}")
    if result.patch and result.exit in (pb.EXIT_SUBMITTED, pb.EXIT_REJECTED):
        facts.append(f"Tests: {counts_line(verification)}")
    if verification.narrowed_to:
        facts.append(f"Only {_code(verification.narrowed_to)} ran, not the project's whole suite.")
    blocks = [f"**{status.capitalize()}.** {sentences}".rstrip(), _bullets(facts)]
    return "\n\n".join(filter(None, [*blocks, *map(_fenced, output)]))


def counts_line(verification: Verification) -> str:
    if not verification.HasField("counts"):
        return "the suite was not run"
    counts = verification.counts
    broken = f", {counts.broken:,} broken by the patch" if counts.broken else ""
    return (
        f"{counts.passed:,} passed, {counts.already_failing:,} already failing, "
        f"{counts.skipped:,} skipped, {counts.not_run:,} not run{broken}"
    )


def _changed_tests(verification: Verification) -> Iterator[str]:
    for test in verification.changed_tests:
        reason = f": {clip(test.reason, 300)}" if test.reason else ""
        yield f"{_code('::'.join(filter(None, [test.path, test.name])))}{reason}"
        for title, text in ("Before", test.before), ("After", test.after):
            yield f"{title}:\n\n{_fenced(text)}" if text else f"{title}: nothing."
    if verification.outdated:
        yield f"No longer run: {', '.join(map(_code, verification.outdated[:_LISTED]))}."


def _introduction(result: pb.RunResult) -> Iterator[str]:
    if (found := result.introduced_by).commit:
        yield f"Commit `{found.commit[:12]}` of {found.date}, {_code(clip(found.subject, 200))}."
        yield (
            f"Bisection from `{found.good[:12]}` found it to be the first at which "
            f"{_code(clip(found.command, 300))} fails with {_code(clip(found.fails_with, 200))}."
        )


def _checklist(state: RunState) -> Iterator[str]:
    for requirement in state.notebook.requirements:
        evidence = requirement.evidence
        if requirement.struck:
            yield f"~~{requirement.text}~~ Struck: {clip(requirement.struck, 300)}"
        elif call := state.call(evidence.result):
            source = _code(clip(_spelled_out(call.request), 120))
            shown = _code(clip(evidence.quote, 200))
            design = f"\n  - {clip(requirement.design, 300)}" if requirement.design else ""
            yield f"[x] {requirement.text}{design}\n  - r{call.number}, {source}, shows {shown}"
        else:
            yield f"[ ] {requirement.text}"


def _spelled_out(call: ToolCall) -> str:
    return " ".join([f"{call.name}:", *map(str, json.loads(call.arguments).values())])


def _evidence(submission: pb.Submission) -> Iterator[str]:
    verification = submission.verification
    if verification.script:
        yield "The proof is a script, and not one of the project's tests:"
        yield _fenced(verification.script)
    # Of a command that ended the same way several times, the last output stands for them all.
    alike = defaultdict[tuple[str, int], list[Check]](list)
    for check in verification.checks:
        alike[check.command, check.exit_status].append(check)
    for (command, status), checks in alike.items():
        titles = "; ".join(check.title for check in checks)
        yield f"{titles[:1].upper()}{titles[1:]}: exit status {status}."
        lines = (
            checks[-1]
            .output.rstrip()
            .split("\n")[-(_FAILING_LINES if status else _PASSING_LINES) :]
        )
        yield _fenced(
            "\n".join([f"$ {command}", *(line[:_WIDEST_LINE] for line in lines)]).rstrip()
        )
    yield _bullets(verification.notes)


def _impact(impact: GetImpactResponse) -> Iterator[str]:
    def ids(reached: Sequence[Reached]) -> list[str]:
        return [each.symbol.id for each in reached]

    groups = {
        "Changed": [symbol.id for symbol in impact.changed],
        "Direct callers": ids([each for each in impact.callers if each.depth == 1]),
        "Further callers": ids([each for each in impact.callers if each.depth > 1]),
        "Endpoints": ids(impact.endpoints),
        "Tests": ids(impact.tests),
    }
    for title, names in groups.items():
        if names:
            yield f"{title}: {listed(list(map(_code, names)), _LISTED)}"
    yield from impact.notes


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def _ticks(text: str, least: int) -> str:
    """A run of backticks that nothing in `text` can close."""
    return "`" * max(least, *(len(run) + 1 for run in re.findall("`*", text)))


def _code(text: str) -> str:
    ticks = _ticks(text, 1)
    return f"`{text}`" if len(ticks) == 1 else f"{ticks} {text} {ticks}"


def _fenced(text: str) -> str:
    return f"{_ticks(text, 3)}\n{text}\n{_ticks(text, 3)}"
