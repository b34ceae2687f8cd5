"""Removing the branches in which a user's clones were indexed."""

from functools import partial

from rootward.checkouts import is_working_tree_of
from rootward.errors import Reason, ignoring
from rootward.services import Services
from rootward.v1.common_pb2 import Scope
from rootward.v1.gateway_pb2 import Repository
from rootward.v1.graph_pb2 import DeleteLineRequest, ListLinesRequest
from rootward.v1.parser_pb2 import DeleteLineFilesRequest
from rootward.v1.vector_pb2 import DeleteLineTextRequest
from rootward_gateway.repositories.catalogue import Catalogue


async def working_trees(
    services: Services, catalogue: Catalogue, tenant: str, user: str
) -> list[Scope]:
    """A repository's record lists only its latest branches, and the graph may have lost some."""
    found = []
    for repository in (listing.repository for listing in await catalogue.all(tenant)):
        if repository.branches:
            scope = Scope(tenant=tenant, repository=repository.name)
            lines = (await services.graph.list_lines(ListLinesRequest(scope=scope))).lines
            for line in sorted({*lines, *(branch.line for branch in repository.branches)}):
                if is_working_tree_of(user, line):
                    found.append(Scope(tenant=tenant, repository=repository.name, line=line))
    return found


async def delete_working_tree(services: Services, catalogue: Catalogue, tree: Scope) -> None:
    await services.parser.delete_line_files(DeleteLineFilesRequest(scope=tree))
    await services.vector.delete_line_text(DeleteLineTextRequest(scope=tree))
    await services.graph.delete_line(DeleteLineRequest(scope=tree))
    with ignoring(Reason.NO_REPOSITORY):
        await catalogue.update(tree.tenant, tree.repository, partial(_unlist, tree.line))


def _unlist(line: str, repository: Repository) -> None:
    kept = Repository(branches=[branch for branch in repository.branches if branch.line != line])
    repository.ClearField("branches")
    repository.MergeFrom(kept)
