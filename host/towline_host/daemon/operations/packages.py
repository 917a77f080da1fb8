"""Operations on packages. Those that only do the same to each item are in `items`."""

from towline.queue import arranging, discarding
from towline.queue.model import Package, Priority
from towline.queue.status import Status
from towline_host import protocol
from towline_host.daemon import views
from towline_host.daemon.scope import Scope, affected


def edit(scope: Scope, request: protocol.EditPackage) -> protocol.PackageView:
    package = scope.package(request.package)
    if request.name is not None:
        arranging.rename(scope.queue, package, request.name)
    if request.priority is not None:
        arranging.set_priority(scope.queue, package, Priority(request.priority))
    if request.enabled is not None:
        arranging.set_enabled(scope.queue, package, request.enabled)
    return views.package_view(package, scope.queue)


def move(scope: Scope, request: protocol.MovePackages) -> None:
    packages = list(dict.fromkeys(map(scope.package, request.packages)))
    before: Package | arranging.End = scope.package(request.before) if request.before else request.to
    arranging.move_packages(scope.queue, packages, before)


async def cancel(scope: Scope, request: protocol.CancelPackages) -> protocol.Affected:
    items = scope.items_of(dict.fromkeys(map(scope.package, request.packages)))
    for item in items:
        scope.queue.refuse_if_occupied(item)
    await discarding.cancel(scope.queue, items)
    return affected([item for item in items if item.status is Status.SKIPPED])
