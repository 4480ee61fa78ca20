"""Checks across an environment's files."""

from collections.abc import Iterator

from hookline.core.deliveries import BATCH_VARIABLE
from hookline.core.sessions import RESERVED_VARIABLES
from hookline.definitions.checks.resources import delegations
from hookline.definitions.reading.problems import KeyPath, Report, suggest
from hookline.definitions.references import named_paths, named_variables
from hookline.definitions.signatures import is_email
from hookline.definitions.workflow import DEFAULT_MODEL, Workflow
from hookline_deployments.checks.approvals import Workflows, check_approvals
from hookline_deployments.config.config import Config
from hookline_deployments.config.prices import has_price
from hookline_deployments.routing.deployment import Deployment, Route
from hookline_deployments.sources.base import Source
from hookline_deployments.sources.completion import Completion


def check_config(config: Config, workflows: Workflows, report: Report) -> None:
    check_approvals(config, workflows, report)
    for slug, caps in config.spend.items():
        if slug not in workflows:
            unknown = f"there is no workflow {slug!r}. {suggest(slug, workflows)}"
            report.error(("spend", slug), unknown)
        elif not (caps.session or caps.day):
            report.error(("spend", slug), "give a cap for `session`, `day` or both")
        for name in sorted(models_within(slug, workflows) & config.models.keys()):
            if not has_price(config.models[name]):
                report.error(("spend", slug), unpriced(name))


def unpriced(model: str) -> str:
    cause = f"no price is known for the model {model!r}, so this cap cannot hold."
    return f"{cause} Give models.{model}.price."


def reached_from(slug: str, workflows: Workflows) -> list[str]:
    """The workflow, and those that a session of it, or a descendant of one, may call."""
    reached = [slug]
    for each in reached:
        if workflow := workflows.get(each):
            reached += {target for _, target in delegations(workflow)}.difference(reached)
    return reached


def models_within(slug: str, workflows: Workflows) -> set[str]:
    reached = reached_from(slug, workflows)
    return {name for each in reached if (w := workflows.get(each)) for name, _ in _models_of(w)}


def _models_of(workflow: Workflow) -> Iterator[tuple[str, KeyPath]]:
    for name, state in workflow.states.items():
        at: KeyPath = ("states", name)
        if state.type in ("agent", "grader"):
            given = ("settings", "model") if workflow.settings.model else at
            yield workflow.model_of(state), (*at, "model") if state.model else given
    for at, hook in workflow.hooks():
        if hook.rubric:
            yield hook.rubric.model or DEFAULT_MODEL, (*at, "rubric", "model")


def check_against_config(slug: str, workflow: Workflow, config: Config, report: Report) -> None:
    unknown_models: dict[str, KeyPath] = {}
    for model, at in _models_of(workflow):
        if model not in config.models:
            unknown_models.setdefault(model, at)
    for name, state in workflow.states.items():
        at = ("states", name)
        if state.type == "human":
            audiences = set(config.policy_at(f"{slug}/{name}", state).channels.values())
            if not state.approvers and audiences and audiences <= {"mail", "direct"}:
                report.warning(at, "with no `approvers` to mail, the link goes to the terminal")
            if any(p.split(".")[0] == "triggers" for p in named_paths(state.instructions or "")):
                moving = (
                    "a later firing changes `triggers`, approved or not. Name an input instead."
                )
                report.warning((*at, "instructions"), moving)
            for index, approver in enumerate(state.approvers if "mail" in audiences else ()):
                if not named_variables(approver) and not is_email(approver):
                    report.error((*at, "approvers", index), f"{approver!r} is not a mail address")
    for model, at in unknown_models.items():
        advice = suggest(model, config.models) if config.models else "Add it."
        report.blocker(at, f"hookline.yaml has no {model!r} under `models`. {advice}")


def check_source(deployment: Deployment, workflows: Workflows, report: Report) -> None:
    source = deployment.source
    if isinstance(source, Completion) and source.workflow not in workflows:
        unknown = f"there is no workflow {source.workflow!r}. {suggest(source.workflow, workflows)}"
        report.error(("source", "workflow"), unknown)


def check_routes(
    routes: list[Route], workflows: Workflows, report: Report, source: Source | None
) -> None:
    for index, route in enumerate(routes):
        at = ("routes", index)
        for name in route.inputs.keys() & RESERVED_VARIABLES:
            report.error((*at, "inputs", name), f"Hookline sets {name!r} itself. Use another name.")
        # What a faulty `start` or `trigger` fell back to is not what the author meant.
        guessed = report.doubts((*at, "start"), (*at, "trigger"))
        if route.start and not guessed and "hold" in route.model_fields_set:
            report.error((*at, "hold"), "only a route with `start: false` holds its firings")
        if not route.start and route.on_finished:
            report.error(
                (*at, "on_finished"), "a route with `start: false` never reopens a session"
            )
        if route.debounce and route.batch:
            report.error((*at, "batch"), "a route has `debounce` or `batch`, not both")
        if (debounce := route.debounce) and debounce.max and debounce.max < debounce.quiet:
            report.warning((*at, "debounce", "for"), "`max` is shorter, so this has no effect")
        if debounce and not (debounce.key or route.key or (source and source.type == "chat")):
            report.warning((*at, "debounce"), "with no `key`, any event may replace any other")
        if route.batch and BATCH_VARIABLE in route.inputs:
            taken = "this name is for the list of a batch's inputs. Use another."
            report.error((*at, "inputs", BATCH_VARIABLE), taken)
        if route.concurrency and not route.start:
            report.error(
                (*at, "concurrency"), "a route with `start: false` starts nothing to limit"
            )
        if route.workflow not in workflows:
            unknown = (
                f"there is no workflow {route.workflow!r}. {suggest(route.workflow, workflows)}"
            )
            report.error((*at, "workflow"), unknown)
        elif (workflow := workflows[route.workflow]) and not guessed:
            _check_route(route, workflow, at, report, bool(source and source.type == "chat"))


def _check_route(
    route: Route, workflow: Workflow, at: KeyPath, report: Report, has_key: bool
) -> None:
    trigger = workflow.trigger(route.trigger)
    if not (has_key or route.key or (trigger and trigger.session)):
        if not route.start:
            report.error((*at, "key"), "with `start: false`, a key must say which session is meant")
        elif route.on_finished:
            report.warning((*at, "on_finished"), "without a `key`, each firing has a new session")
    if not route.start:
        return
    if trigger is None:
        unknown = f"{route.workflow} has no trigger {route.trigger!r}."
        report.error((*at, "trigger"), f"{unknown} {suggest(route.trigger, workflow.starts)}")
        return
    continues_unasked = trigger.session and not (route.key or route.on_finished)
    if continues_unasked and any(state.type == "human" for state in workflow.states.values()):
        report.warning(
            (*at, "on_finished"),
            "a later firing goes on where the last turn ended, which may be past an approval. "
            "Write `restart`, `ignore` or `continue` here.",
        )
    for entry in trigger.requires:
        if entry.name not in (*route.inputs, *RESERVED_VARIABLES):
            unmapped = f"{route.workflow} requires this input. Map it, as in `body.{entry.name}`."
            report.error((*at, "inputs", entry.name), unmapped)


def check_routed(slug: str, workflow: Workflow, routes: list[Route], report: Report) -> None:
    """A trigger that names a platform's event or connection fires only through a route."""
    routed = {route.trigger for route in routes if route.workflow == slug}
    for name, state in workflow.states.items():
        for id, trigger in state.triggers.items():
            if (trigger.connection or trigger.extra.get("type") == "ap") and id not in routed:
                report.warning(("states", name, "triggers", id), "no deployment routes to this yet")
