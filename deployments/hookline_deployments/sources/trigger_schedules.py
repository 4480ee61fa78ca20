"""A trigger with `type: schedule` is a schedule deployment without a file."""

import re

from pydantic import ValidationError

from hookline.core.sessions import RESERVED_VARIABLES
from hookline.definitions.reading.problems import Report
from hookline.definitions.workflow import Workflow
from hookline_deployments.routing.deployment import Deployment, Route
from hookline_deployments.sources.schedule import Schedule

_KEYS = ("type", "cron", "timezone")


def schedules_within(slug: str, workflow: Workflow, report: Report) -> dict[str, Deployment]:
    """Each is named `<workflow>.<trigger>`, which no file can be."""
    found: dict[str, Deployment] = {}
    for id, state in workflow.starts.items():
        trigger, at = workflow.states[state].triggers[id], ("states", state, "triggers", id)
        if trigger.extra.get("type") != "schedule":
            if "cron" in trigger.extra:
                report.error((*at, "cron"), "this fires only beside `type: schedule`. Add that.")
            continue
        # Within { }, YAML reads `cron: 0 9 * * 1,3` as `0 9 * * 1` and a key `3`.
        if any(value is None and key not in _KEYS for key, value in trigger.extra.items()):
            report.error((*at, "cron"), "within { }, a comma ends this. Put quotes around it.")
        if any(entry.name not in RESERVED_VARIABLES for entry in trigger.requires):
            report.error((*at, "requires"), "a schedule has no inputs. Map them in a deployment.")
        if (name := f"{slug}.{re.sub(r'[^A-Za-z0-9_-]', '-', id)}") in found:
            report.error(at, f"another trigger's schedule is also named {name}. Rename one.")
        keys = {key: trigger.extra.get(key, "") for key in ("type", "cron")}
        try:
            source = Schedule(**keys, timezone=trigger.extra.get("timezone", "UTC"))
        except ValidationError as failure:
            for error in failure.errors():
                report.error((*at, *error["loc"]), error["msg"].removeprefix("Value error, "))
        else:
            found[name] = Deployment(source=source, routes=[Route(workflow=slug, trigger=id)])
    return found
