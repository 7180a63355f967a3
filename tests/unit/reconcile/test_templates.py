"""Templates have a queue and workers of their own. The operator leads on the soak's site."""

import asyncio
from unittest import mock

import pytest

from controller.model.dialect import ACKO, TEMPLATE_KIND
from controller.reconcile import leader
from controller.reconcile.observe.caches import Caches
from controller.reconcile.observe.manifest import TEMPLATES
from controller.reconcile.one_pass import OperatorContext
from tests.soak.api import NAMESPACE
from tests.soak.clock import VirtualLoop
from tests.soak.history import open_site
from tests.soak.intent import NAME, Intent
from tests.soak.process import POLICY
from tests.soak.script import Script


def run(scenario):
    """Run it with one template, and with an operator that has a single worker for clusters."""

    async def on_site():
        async with open_site(Script(Intent(), [])) as site:
            head = {"apiVersion": ACKO.api_version, "kind": TEMPLATE_KIND}
            site.api.create(TEMPLATES, head | {"metadata": {"name": "base"}, "spec": {}})
            link = site.operator.link
            caches = Caches(link, [ACKO], [], "")
            site.spawn(caches.run())
            await caches.wait_synced()
            recorder = mock.Mock(run=asyncio.Event().wait)
            operator = OperatorContext(link, caches, recorder, POLICY, 60, "")
            site.spawn(leader.lead(operator, None, 1, asyncio.Event()))
            await scenario(site)
            assert site.trace.violation is None

    with mock.patch("gc.freeze"), asyncio.Runner(loop_factory=VirtualLoop) as runner:
        runner.run(on_site())


async def apply(site, **spec):
    manifest = site.intent.manifest()
    site.api.apply(site.clusters, manifest | {"spec": manifest["spec"] | spec})
    await asyncio.sleep(2)


def used_by(site):
    return site.api.get(TEMPLATES, "base")["status"].get("usedBy", [])


@pytest.mark.parametrize("is_deleted", [False, True])
def test_used_by_follows_a_cluster_that_comes_and_goes(is_deleted):
    async def scenario(site):
        await apply(site, templateRef={"name": "base"})
        assert used_by(site) == [f"{NAMESPACE}/{NAME}"]
        if is_deleted:
            site.api.delete(site.clusters, NAME)
            await asyncio.sleep(2)
        else:
            await apply(site)
        assert used_by(site) == []

    run(scenario)


def test_a_write_to_a_template_that_hangs_holds_up_no_cluster():
    async def scenario(site):
        link = site.operator.link
        patch = link.patch

        async def hang_on_templates(resource, *arguments, **options):
            if resource is TEMPLATES:
                await asyncio.Event().wait()
            return await patch(resource, *arguments, **options)

        link.patch = hang_on_templates
        await apply(site, templateRef={"name": "base"})
        await apply(site, templateRef={"name": "base"}, paused=True)
        assert (site.status.get("phase"), used_by(site)) == ("Paused", [])

    run(scenario)
