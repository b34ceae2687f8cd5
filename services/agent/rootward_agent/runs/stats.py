"""Totals over many runs."""

from statistics import median_low

from rootward.enums import word
from rootward.v1 import run_pb2 as pb
from rootward.v1.agent_pb2 import GetRunStatsResponse
from rootward_agent.runs import spending
from rootward_agent.runs.log import Logs, RunName

_SUCCESSES = (pb.RUN_STATUS_VERIFIED, pb.RUN_STATUS_ANSWERED)


async def sum_up(logs: Logs, runs: list[pb.Run]) -> GetRunStatsResponse:
    stats = GetRunStatsResponse(runs=len(runs))
    for run in runs:
        stats.outcomes[word(pb.RunStatus, run.status)] += 1
        if run.HasField("result") and run.status not in _SUCCESSES:
            stats.failure_reasons[word(pb.Exit, run.result.exit)] += 1
        spending.add(stats.spent, run.spent)
        worked = RunName(run.scope.tenant, run.result.chosen_run_id or run.id)
        await _count_actions(logs, worked, stats)
    if runs:
        stats.median_tokens = median_low(spending.tokens_of(run.spent) for run in runs)
        stats.median_steps = median_low(run.spent.steps for run in runs)
    return stats


async def _count_actions(logs: Logs, run: RunName, stats: GetRunStatsResponse) -> None:
    turn, tools = 0, set[str]()
    async for _, event in logs.read(run):
        tools.update(tool.name for tool in event.briefed.tools)
        if event.HasField("replied"):
            turn += 1
            if len(stats.turns) < turn:
                stats.turns.add(turn=turn)
            for call in event.replied.reply.message.calls:
                stats.turns[turn - 1].calls[call.name if call.name in tools else "unknown"] += 1
