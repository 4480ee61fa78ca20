"""Parts of the format that are valid, but that this release cannot run. None is passed over."""

from hookline.definitions.problems import Report
from hookline.definitions.workflow import Workflow


def check_support(workflow: Workflow, report: Report) -> None:
    for slug, state in workflow.states.items():
        for id, trigger in state.triggers.items():
            if trigger.extra.get("type") == "schedule" or "cron" in trigger.extra:
                at = ("states", slug, "triggers", id)
                report.blocker(at, "this release cannot run schedules")
