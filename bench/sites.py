"""A running server for the benchmarks: the daemon, or the six services."""

import os
from contextlib import contextmanager
from dataclasses import dataclass

import psutil

from tests.daemons import daemon, key_of
from tests.processes import Process
from tests.stack.cluster import KEY, Cluster


@dataclass
class Site:
    url: str
    key: str
    servers: dict[str, Process]

    @property
    def pids(self):
        return {name: server.process.pid for name, server in self.servers.items()}

    def is_computing(self):
        """Or waiting for a core, which its CPU time would not show on a busy machine."""
        return any(psutil.Process(p).status() == psutil.STATUS_RUNNING for p in self.pids.values())

    def cpu_seconds(self):
        """Of each process, without its children."""
        return {name: sum(psutil.Process(pid).cpu_times()[:2]) for name, pid in self.pids.items()}


@contextmanager
def serving(folder, variables, six_processes):
    folder.mkdir(parents=True, exist_ok=True)
    if six_processes:
        own = {name: text for name, text in os.environ.items() if name.startswith("ROOTWARD_EMBED")}
        # The tests' cluster has a short lease, and an empty variable stands for the default.
        cluster = Cluster(folder, own | {"ROOTWARD_SERVER_LEASE": ""} | variables)
        _give_sessions([cluster.nats, *cluster.services.values()])
        with cluster:
            yield Site(cluster.urls["rest"], KEY, cluster.services)
    else:
        server = daemon(os.environ | variables | {"ROOTWARD_HOME": str(folder)}, folder / "log")
        _give_sessions([server])
        with server:
            yield Site(server.url, key_of(server), {"daemon": server})


def _give_sessions(servers):
    """As in terminals of their own. Linux would else make them split one share with the clients."""
    for server in servers:
        server.command.insert(0, "setsid")
