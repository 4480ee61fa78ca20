"""`AGENT.md` and `COMPETENCY.md`. An agent runs as a machine of one state, in a child session."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, NamedTuple, TypeVar
from uuid import UUID, uuid5

from pydantic import AfterValidator, BeforeValidator, Field

from hookline.definitions.bundles import Bundle
from hookline.definitions.checks.tools import check_denial_has_effect
from hookline.definitions.governance import paths, tool_names
from hookline.definitions.governance.grants import CallRule, MountEntry
from hookline.definitions.reading.folders import Folder
from hookline.definitions.reading.problems import Report, closest, did_you_mean, suggest
from hookline.definitions.reading.strict import (
    NonBlank,
    Positive,
    Strict,
    load,
    one_or_many,
    short_form,
)
from hookline.definitions.skills import Skill, read_markdown
from hookline.definitions.workflow import DEFAULT_MODEL, MANUAL, Workflow

STATE = "agent"
DEFAULT = "default"
"""The agent of a script's calls, unless another is named."""

_PREFIX = "agents/"
_NAMESPACE = UUID("5b0d1c0e-7a52-4f0b-9d4e-686f6f6b6c6e")
_READING = ("read_file", "grep")

Names = Annotated[list[NonBlank], one_or_many(str)]


def id_of(kind: str, name: str) -> str:
    """The same in every environment and version, so that a package can refer to it."""
    return str(uuid5(_NAMESPACE, f"{kind}/{name}"))


def slug_of(name: str) -> str:
    """The `workflow` of an agent's sessions. No workflow can have such a name."""
    return _PREFIX + name


def name_in(slug: str) -> str | None:
    return slug.removeprefix(_PREFIX) if slug.startswith(_PREFIX) else None


def _uuid(text: str) -> str:
    try:
        return str(UUID(text))
    except ValueError:
        raise ValueError("expected a UUID") from None


def _listed(value: Any) -> Any:
    return [each.strip() for each in value.split(",")] if isinstance(value, str) else value


_Rules = Annotated[
    list[Annotated[CallRule, short_form(CallRule, "tool")]], BeforeValidator(_listed)
]


class Agent(Strict):
    name: NonBlank
    description: NonBlank
    id: Annotated[str, AfterValidator(_uuid)] | None = None
    model: NonBlank = DEFAULT_MODEL
    """A name under `models` in hookline.yaml, or the `provider/id` of one of those."""
    competency: Names = []
    skills: Names = []
    tools: _Rules = []
    forbid: _Rules = []
    """These also bind the workflows that it calls."""
    mounts: Annotated[list[MountEntry], BeforeValidator(_listed)] = []
    max_model_calls: Annotated[Positive, Field(le=150)] = 50


class Competency(Strict):
    id: NonBlank | None = None
    name: NonBlank | None = None
    description: str | None = None
    category: str | None = None
    skills: Names = []


Front = TypeVar("Front", Agent, Competency)


class Equipment(NamedTuple):
    """What an environment has for its agents."""

    models: Mapping[str, str]
    """Each model's name in hookline.yaml, by its `provider/id`."""
    skills: Mapping[str, Skill]
    competencies: Mapping[str, tuple[Competency | None, str]]
    mounts: Mapping[str, bool]


def read_agent(folder: Folder, name: str) -> tuple[Agent | None, str]:
    """With its prompt."""
    path = f"agents/{name}/AGENT.md"
    agent, prompt = _read(Agent, folder, path, "an agent")
    for index, entry in enumerate(agent.tools if agent else ()):
        if entry.tool in (*tool_names.ALL_CONTROLS, *tool_names.ALWAYS_BLOCKED):
            folder.report(path).error(("tools", index), f"no agent can call {entry.tool}")
        elif entry.tool == tool_names.EVERY_TOOL:
            folder.report(path).error(("tools", index), "name each tool that is allowed")
    return agent, prompt


def read_competency(folder: Folder, name: str) -> tuple[Competency | None, str]:
    return _read(Competency, folder, f"competencies/{name}/COMPETENCY.md", "a competency")


def _read(model: type[Front], folder: Folder, path: str, kind: str) -> tuple[Front | None, str]:
    (keys, body), report = read_markdown(folder, path, kind), folder.report(path)
    if keys is None:
        return None, body
    # Other platforms keep further settings here, under names that are not published.
    for key in [key for key in keys if key not in model.model_fields or keys[key] is None]:
        if keys.pop(key) is None:
            continue
        if model is Agent and closest(key.partition("_")[0], ["forbid"]):
            report.error((key,), "unknown key, so nothing is forbidden. Did you mean 'forbid'?")
        else:
            report.warning((key,), f"this is passed over.{did_you_mean(key, model.model_fields)}")
    return load(model, keys, report), body


def agent_bundle(folder: Folder, name: str, agent: Agent, prompt: str, has: Equipment) -> Bundle:
    report = folder.report(f"agents/{name}/AGENT.md")
    parts, skills = [prompt], _present(agent.skills, has.skills, "skills", report)
    for each in _present(agent.competency, has.competencies, "competency", report):
        competency, body = has.competencies[each]
        own = folder.report(f"competencies/{each}/COMPETENCY.md")
        skills += _present(competency.skills if competency else [], has.skills, "skills", own)
        parts.append(body)
    skills = list(dict.fromkeys(skills))
    parts += (_introduced(slug, has.skills[slug]) for slug in skills)
    _present([grant.mount for grant in agent.mounts], has.mounts, "mounts", report)
    unasked = (*tool_names.MEMORY_TOOLS, *_READING, *(("ls", "glob") if agent.mounts else ()))
    workflow = _machine_of(agent, has.models.get(agent.model, agent.model), unasked, skills)
    # The checks on machines then point at the keys of this file.
    report.renamed = {
        ("states", STATE, "tools", "allow"): ("tools",),
        ("tools", "forbid_always"): ("forbid",),
        ("states", STATE): (),
    }
    for index, entry in enumerate(workflow.tools.forbid_always):
        check_denial_has_effect(workflow, None, entry, ("forbid", index), report)
    prose = "\n\n".join(filter(None, parts))
    shared = folder.text(paths.SHARED_PROMPT)
    return Bundle(slug_of(name), workflow, prose, shared, {}, has.skills, has.mounts)


def plain_bundle(folder: Folder) -> Bundle:
    """The default agent of an environment that has none. Unrelated scripts share no memory."""
    agent = Agent(name=DEFAULT, description="Does what a script asks.")
    workflow = _machine_of(agent, DEFAULT_MODEL, _READING, [])
    return Bundle(slug_of(DEFAULT), workflow, shared_prompt=folder.text(paths.SHARED_PROMPT))


def _machine_of(agent: Agent, model: str, unasked: Sequence[str], skills: list[str]) -> Workflow:
    rules = agent.model_dump(include={"tools", "forbid"})
    state = {
        "triggers": {MANUAL: {}},
        "model": model,
        "budget": {"maxTurns": agent.max_model_calls},
        "tools": {"allow": rules["tools"], "forbid": list(tool_names.CONTROLS["agent"])},
    }
    return Workflow.model_validate(
        {
            "title": agent.name,
            "states": {STATE: state},
            "tools": {"allow_always": list(unasked), "forbid_always": rules["forbid"]},
            "skills": {"allow_always": skills},
            "mounts": {"allow_always": agent.mounts},
        }
    )


def _introduced(slug: str, skill: Skill) -> str:
    files = f"\n\nIts files are in {paths.SKILLS}/{slug}/." if len(skill.files) > 1 else ""
    return f"# Skill: {slug}\n\n{skill.body}{files}"


def _present(names: list[str], known: Mapping[str, object], key: str, report: Report) -> list[str]:
    for index, name in enumerate(names):
        if name not in known:
            report.error((key, index), f"the environment has no {name!r}. {suggest(name, known)}")
    return [name for name in names if name in known]
