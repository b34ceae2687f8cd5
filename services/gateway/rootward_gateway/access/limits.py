"""Each tenant's share of one gateway."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from rootward.config.serving import LimitSettings
from rootward.errors import Code, RootwardError

BURST_SECONDS = 2


@dataclass
class _Share:
    allowance: float
    counted: float
    in_progress: int = 0


class Limits:
    def __init__(self, settings: LimitSettings) -> None:
        self._settings = settings
        self._shares: dict[str, _Share] = {}

    @contextmanager
    def admit(self, tenant: str) -> Iterator[None]:
        rate, most, now = self._settings.rate, self._settings.requests, time.monotonic()
        share = self._shares.setdefault(tenant, _Share(rate * BURST_SECONDS, now))
        share.allowance = min(share.allowance + (now - share.counted) * rate, rate * BURST_SECONDS)
        share.counted = now
        if share.allowance < 1:
            message = f"Your tenant is over its {rate} requests a second; slow down."
            raise RootwardError(Code.EXHAUSTED, message, "rate_limit", (1 - share.allowance) / rate)
        if share.in_progress >= most:
            message = f"Your tenant has {most} requests in progress already; wait for some to end."
            raise RootwardError(Code.EXHAUSTED, message, "concurrency_limit", 1)
        share.allowance -= 1
        share.in_progress += 1
        try:
            yield
        finally:
            share.in_progress -= 1
