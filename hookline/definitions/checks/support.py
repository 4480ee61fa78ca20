"""Parts of the format that are valid, but that this release cannot run. None is passed over."""

from hookline.definitions.checks.resources import delegations, granting_lists
from hookline.definitions.checks.tools import tool_grants
from hookline.definitions.problems import KeyPath, Report
from hookline.definitions.tool_names import EVAL, RUN
from hookline.definitions.workflow import Workflow


def check_support(workflow: Workflow, report: Report) -> None:
    def refuse(at: KeyPath, what: str) -> None:
        report.blocker(at, f"this release cannot run {what}")

    for slug, state in workflow.states.items():
        if state.type == "grader":
            refuse(("states", slug, "type"), "grader states")
        for phase in ("before", "after"):
            if getattr(state, phase):
                refuse(("states", slug, phase), "hooks")
        for id, trigger in state.triggers.items():
            if trigger.extra.get("type") == "schedule" or "cron" in trigger.extra:
                refuse(("states", slug, "triggers", id), "schedules")
    for kind in ("skills", "mounts"):
        for at, entries in granting_lists(workflow, kind):
            if entries:
                refuse(at, f"with {kind}")
    for at, _ in delegations(workflow):
        refuse(at, "sub-workflows")
    for at, owner, entry in tool_grants(workflow):
        # Under contract "2", a root list that names a default tool asks for nothing new.
        if entry.tool in (EVAL, RUN) and (owner or workflow.contract == 3):
            refuse(at, entry.tool)
        if entry.connection:
            refuse((*at, "connection"), "tools through a connection")
