"""What a caller can learn about itself and its tenant."""

import asyncio
from datetime import timedelta
from importlib.metadata import version

from rootward.config.serving import LimitSettings
from rootward.usage import Ledger, today
from rootward.v1 import gateway_pb2 as pb
from rootward_gateway.access.caller import Caller

DEFAULT_DAYS = 30
MOST_DAYS = 366


class Account:
    def __init__(self, ledger: Ledger, limits: LimitSettings, local: bool) -> None:
        self._ledger = ledger
        self._limits = limits
        self._local = local
        self._version = version("rootward")

    async def get_caller(
        self, request: pb.GetCallerRequest, caller: Caller
    ) -> pb.GetCallerResponse:
        return pb.GetCallerResponse(
            tenant=caller.tenant,
            role=caller.role,
            actor=caller.actor,
            local=self._local and caller.is_operator,
            version=self._version,
        )

    async def get_usage(self, request: pb.GetUsageRequest, caller: Caller) -> pb.GetUsageResponse:
        count = min(request.days or DEFAULT_DAYS, MOST_DAYS)
        days = [today() - timedelta(days=back) for back in reversed(range(count))]
        totals = await asyncio.gather(*(self._ledger.total(caller.tenant, day) for day in days))
        return pb.GetUsageResponse(
            days=[
                pb.DayUsage(date=day.isoformat(), usage=total)
                for day, total in zip(days, totals, strict=True)
            ],
            tokens_per_day=self._limits.tokens_per_day,
        )
