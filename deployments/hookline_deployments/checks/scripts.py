"""Checks of script workflows against the rest of their environment."""

from collections.abc import Mapping

from hookline.core.launches import INLINE, OWN_LOOP
from hookline.definitions import agents
from hookline.definitions.bundles import Bundle
from hookline.definitions.reading.problems import Report, suggest
from hookline_deployments.checks.environment import unpriced
from hookline_deployments.config.config import Config
from hookline_deployments.config.prices import has_price


def check_scripts(
    config: Config, runnables: Mapping[str, Bundle], reports: Mapping[str, Report], own: Report
) -> None:
    """`reports` has one for each workflow and agent, whether it could be read or not."""
    scripts = [slug for slug, bundle in runnables.items() if bundle.kind == "script"]
    for slug in config.scripts.keys() - scripts:
        if slug in runnables or slug not in reports:
            own.error(("scripts", slug), f"there is no such script. {suggest(slug, scripts)}")
    for slug in scripts:
        settings = config.script(slug)
        if not (agent := runnables.get(agents.slug_of(settings.agent))):
            if agents.slug_of(settings.agent) not in reports:
                missing = f"there is no agents/{settings.agent}/AGENT.md"
                own.error(("scripts", slug, "agent"), missing)
        elif settings.harness in (None, OWN_LOOP):
            name = agent.workflow.model_of(agent.workflow.states[agents.STATE])
            model = config.models.get(name)
            if not model and slug != INLINE:
                unset = f"hookline.yaml has no {name!r} under `models`, so agent() needs a harness"
                reports[slug].warning((), unset)
            elif model and slug in config.spend and not has_price(model):
                own.error(("spend", slug), unpriced(name))
        elif slug in config.spend or settings.budget:
            own.error(("scripts", slug, "harness"), "it reports no usage, so no cap can hold")
