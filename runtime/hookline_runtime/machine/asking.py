"""Who is asked in a decision, and what they read, once a session's variables are filled in."""

from msgspec.structs import replace

from hookline.core.decisions import MAX_APPROVERS, MAX_BRIEF, Policy, distinct
from hookline.core.sessions import Session
from hookline.core.texts import excerpt
from hookline.core.values import to_json
from hookline.definitions.references import (
    Unresolved,
    look_up,
    named_variables,
    sole_reference,
    substitute,
)
from hookline.definitions.signatures import is_email


def brief_from(session: Session, template: str) -> str:
    brief = substitute(template, session.variables()).strip()
    if len(brief) > MAX_BRIEF:
        # Cutting it short could hide the very part that matters.
        raise Unresolved(
            f"the brief has more than {MAX_BRIEF:,} characters. Use `evidence` for long text."
        )
    return brief


def panel(session: Session, templates: list[str], policy: Policy) -> tuple[list[str], Policy]:
    """The approvers, and `policy` with those to whom it escalates."""
    needs_addresses = policy.sign_in or "mail" in policy.channels.values()
    approvers, further = (
        _people(session, each, needs_addresses) for each in (templates, policy.escalate_to)
    )
    if approvers and (count := len(distinct([*approvers, *further]))) < policy.quorum:
        raise Unresolved(f"{policy.quorum} people must approve, but only {count} can be asked")
    return approvers, replace(policy, escalate_to=further)


def _people(session: Session, templates: list[str], needs_addresses: bool) -> list[str]:
    variables, people = session.variables(), []
    for template in templates:
        for name in named_variables(template):
            if name in variables and not session.is_vouched(name):
                raise Unresolved(
                    f"{name} cannot name an approver: no firing set it and no code state locked it"
                )
        path = sole_reference(template)
        found = look_up(path, variables) if path else substitute(template, variables)
        for value in found if isinstance(found, list) else [found]:
            person, shown = value.strip() if isinstance(value, str) else "", excerpt(to_json(value))
            if not (0 < len(person) <= 254 and person.isprintable()):
                raise Unresolved(f"{shown} is not an approver's name or address")
            if needs_addresses and not is_email(person):
                raise Unresolved(f"{shown} is not a mail address")
            people.append(person)
    people = distinct(people)
    # With nobody named, the decision would be open to whoever gets its link.
    if templates and not 0 < len(people) <= MAX_APPROVERS:
        raise Unresolved(
            f"there must be 1 to {MAX_APPROVERS} approvers, but there are {len(people)}"
        )
    return people
