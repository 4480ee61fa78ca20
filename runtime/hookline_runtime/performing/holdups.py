"""What a person is asked in the middle of a step, and what the answer does."""

from contextlib import suppress
from typing import Any

from hookline.core.actions import LateResult, Result
from hookline.core.clock import rfc3339
from hookline.core.decisions import MAX_BRIEF, Choice, Evidence, Question, distinct
from hookline.core.errors import Unreadable
from hookline.core.events import Called, DecisionKind, Failure
from hookline.core.inbox import Answer, Cancel
from hookline.core.sessions import Session
from hookline.core.snapshots import Holdup, Status
from hookline.core.texts import excerpt
from hookline.core.values import parse_json, to_json
from hookline.definitions.governance.tool_names import REST
from hookline.store.sessions.budgets import PER_DOLLAR
from hookline.store.store import Store
from hookline_deployments.versions.version import Version
from hookline_runtime.models.spend import CapReached, ancestors_under, describe_budget
from hookline_runtime.performing.journal import Acted, Consulted, Delegated, Journal

KEPT_FORGOTTEN = 20

_AFTER_A_WRITE = [
    Choice("done", "none", "The call returns your comment as its body.", "It took effect"),
    Choice("retry", "none", "The same call is sent again.", "It did not: send it again"),
    Choice("fail", "none", "The call ends with an error.", "It did not: give up"),
]
_AFTER_A_REPLAY = [
    Choice("retry", "none", "It may do these things a second time.", "Let the step go on"),
    Choice("fail", "none", "Nothing more is done.", "Fail the turn"),
]


class Holdups:
    def __init__(self, session: Session, journal: Journal, version: Version, store: Store) -> None:
        self._store = store
        self._session = session
        self._journal = journal
        self._version = version

    def ask_about_write(self, entry: Acted) -> None:
        cause = entry.result.text or "the runtime stopped before it had stored an answer"
        brief = (
            f"A call of {entry.tool} may or may not have taken effect: {cause.rstrip('.')}. "
            "Look in the other system before you answer.\n\n"
            f"Sent at: {rfc3339(entry.first_sent)}\nIdempotency key: {entry.key}"
        )
        holdup = Holdup("write", entry.position)
        self._ask(holdup, "Did this call take effect?", brief, _AFTER_A_WRITE, entry.shown)

    def ask_about_replay(self) -> None:
        journal = self._journal
        done = [
            f"Started {entry.child}" if isinstance(entry, Delegated) else entry.shown
            for entry in journal.entries[journal.cursor :]
            if isinstance(entry, Acted | Delegated) and entry.has_acted
        ]
        brief = (
            "A step was run again to recover it, and went another way. "
            "It no longer knows that it has done, or may have done, what follows."
        )
        holdup = Holdup("replay", journal.cursor)
        self._ask(
            holdup, "A step could not be recovered", brief, _AFTER_A_REPLAY, "\n\n".join(done)
        )

    def ask_about_forgotten(self) -> None:
        snapshot = self._session.snapshot
        brief = "This session is about to write to another system, or to start a sub-workflow."
        if snapshot.has_used_approval:
            brief += (
                " Its approval was for an earlier turn, which acted on it or was cancelled. "
                "This turn goes on from there, and nobody has approved it."
            )
        if snapshot.forgotten:
            brief += " The workflow may not know that it has already done, or may have done, this:"
        done = "\n\n".join(snapshot.forgotten)
        self._ask(Holdup("forgotten"), "Could this be a repeat?", brief, _AFTER_A_REPLAY, done)

    async def cut_off(self) -> None:
        """Ends the open step for good. What it wrote is recalled before the next write."""
        for entry in self._journal.entries:
            if isinstance(entry, Acted) and entry.has_acted and entry.status != "failed":
                self.note_write(entry.as_event())
            elif isinstance(entry, Delegated) and entry.has_acted:
                await self.note_writes_of(entry.child)
        for child in self._session.snapshot.crew:
            await self.note_writes_of(child)
        self._journal.abandon(0)
        self._journal.close()

    def note_write(self, write: Called) -> None:
        self._forget(f"{excerpt(write.call, 2000)}\nIdempotency key: {write.key}")

    async def note_writes_of(self, child: str) -> None:
        if await self._store.sessions.has_written(child):
            self._forget(f"The sub-workflow {child} wrote outside. Its events say what.")

    def _forget(self, what: str) -> None:
        snapshot = self._session.snapshot
        snapshot.forgotten = [*dict.fromkeys([*snapshot.forgotten, what])][-KEPT_FORGOTTEN:]

    def ask_about_spend(self, cap: CapReached) -> None:
        ceiling, spent, needed, raised = (
            f"${amount / PER_DOLLAR:,.6f}".rstrip("0").rstrip(".")
            for amount in (cap.ceiling, cap.spent, cap.needed, cap.raised)
        )
        brief = (
            f"The cap for {describe_budget(cap.budget)} is {ceiling}, and {spent} is spent. "
            f"The next model call needs {needed} set aside."
        )
        choices = [
            Choice("continue", "none", f"Raise this cap to {raised}, and go on."),
            Choice("stop", "none", "End the turn as failed."),
        ]
        holdup = Holdup("spend", budget=cap.budget.id, ceiling=cap.raised)
        self._ask(holdup, "A spend cap is reached", brief, choices)

    async def take_answer(self, answer: Answer) -> None:
        session, journal = self._session, self._journal
        holdup, journal.step.holdup = journal.step.holdup, None
        assert holdup
        session.take_answer(answer)
        if holdup.kind == "tool":
            self._settle_consent(holdup.position, answer)
        elif holdup.kind == "write":
            self._settle_write(holdup.position, answer.choice, answer.comments or "")
        elif answer.choice == "continue":
            await self._store.budgets.raise_ceiling(holdup.budget, holdup.ceiling)
        elif answer.choice == "retry" and holdup.kind == "forgotten":
            session.snapshot.forgotten, session.snapshot.has_used_approval = [], False
        elif answer.choice == "retry":
            journal.abandon(holdup.position)
        else:
            code, where = (
                ("spend-cap", "at a spend cap") if holdup.budget else ("diverged", "there")
            )
            await self.cut_off()
            by = answer.votes[-1].by
            failure = Failure(code, f"{by} stopped the turn {where}")
            session.finish(Status.FAILED, failure)
            # Or each other member of a fan-out would ask again, and its parent go on without it.
            above = ancestors_under(holdup.budget, session) if holdup.budget else []
            session.changes.posts += [(id, Cancel(by, failure)) for id in above]
            return
        journal.stage()

    def take_late_result(self, late: LateResult) -> bool:
        """False when it is not for a write that the open step still has in doubt."""
        session, journal = self._session, self._journal
        writes = (each for each in journal.entries if isinstance(each, Acted))
        entry = next((each for each in writes if each.key == late.key), None)
        if entry is None or entry.status == "failed":
            return False
        if entry.status in ("unknown", "unsent"):
            entry.status, entry.result, entry.at = "completed", late.result, session.now
            journal.touch(entry)
        if journal.step.holdup == Holdup("write", entry.position) and (
            park := session.snapshot.park
        ):
            session.changes.withdrawn.append(park.decision or "")
            journal.step.holdup = None
            session.resume()
        journal.stage()
        return True

    def _settle_consent(self, position: int, answer: Answer) -> None:
        entry = self._journal.entries[position]
        assert isinstance(entry, Consulted)
        entry.is_answered, entry.at = True, self._session.now
        if answer.expired:
            entry.refusal = "it needs a person's yes, and nobody gave one in time"
        elif answer.choice != "allow":
            entry.refusal = (
                f"{answer.votes[-1].by} denied this call. {answer.comments or ''}".strip()
            )
        self._journal.touch(entry)

    def _settle_write(self, position: int, choice: str, comment: str) -> None:
        entry = self._journal.entries[position]
        assert isinstance(entry, Acted)
        entry.at = self._session.now
        if choice == "retry":
            entry.status = "unsent"
        elif choice == "done":
            entry.status, entry.result = "completed", Result(_as_result(entry.tool, comment))
        else:
            refusal = f"a person looked into this call, and gave it up. {comment}".strip()
            entry.status, entry.result = "failed", Result(refusal)
        self._journal.touch(entry)

    def _ask(
        self, holdup: Holdup, title: str, brief: str, choices: list[Choice], details: str = ""
    ) -> None:
        session, config = self._session, self._version.config
        evidence = []
        if len(details) > MAX_BRIEF:
            file = session.keep(details.encode())
            evidence.append(Evidence("call.txt", file.digest, file.size))
            details = f"{excerpt(details, 2000)}\n\nThe whole of it is in call.txt."
        kind: DecisionKind = "spend" if holdup.kind == "spend" else "escalation"
        question = Question(
            kind=kind,
            workflow=session.workflow,
            workflow_title=self._version.runnables[session.workflow].workflow.title,
            version=session.snapshot.version,
            state=session.snapshot.state or "",
            title=title,
            subject=session.title,
            brief=f"{brief}\n\n{details}".strip(),
            approvers=distinct(config.operators),
            choices=choices,
            evidence=evidence,
            policy=config.operators_policy(),
        )
        self.put(holdup, question)

    def put(self, holdup: Holdup, question: Question) -> None:
        self._session.ask(question)
        self._journal.step.holdup = holdup
        self._journal.stage()


def _as_result(tool: str, comment: str) -> str:
    if tool != REST:
        return comment
    body: Any = comment
    with suppress(Unreadable):
        body = parse_json(comment)
    return to_json({"status": 200, "headers": {}, "body": body})
