"""`hookline rehearse`: a server's history, fetched and held against a folder."""

import base64
import hashlib
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct, structs

from hookline.core.deliveries import BATCH_VARIABLE, Delivery, Firing
from hookline.core.errors import Invalid
from hookline.core.snapshots import AT_REST, Status
from hookline.core.stories import Arrived, Input, Story
from hookline.core.values import to_json
from hookline.services.pii.policy import POLICY
from hookline.services.secrets import Secrets
from hookline.store.environments.versions import StoredVersion
from hookline_cli.client.server import Client, Refused
from hookline_cli.terminal.progress import showing_progress
from hookline_deployments.routing.rehearsal import Rehearsal, reroute
from hookline_deployments.versions.version import Version, read_version
from hookline_runtime.cases.rehearsal import Rerun, rerun


class _Page(Struct):
    items: list[Delivery]
    next: str | None


class History:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._versions: dict[str, Version] = {}
        newest = next(client.items("versions", limit=1))
        self._current = self._version(newest["id"])

    def rehearse(self, version: Version, span: dict[str, str], only: str | None) -> Rehearsal:
        rehearsal = Rehearsal(version, self._current)
        with showing_progress(None) as show:
            for done, delivery in enumerate(self._deliveries(deployment=only, **span)):
                rehearsal.take(delivery, self._version(delivery.version))
                show(done, "deliveries routed")
        if only and not (rehearsal.seen or only in version.deployments | self._current.deployments):
            raise Invalid(f"neither the folder nor the server has a deployment {only!r}")
        return rehearsal

    async def rerun(self, version: Version, rehearsal: Rehearsal, count: int) -> list[Rerun]:
        """Sessions whose deliveries differ come first. The same history gives the same sample."""
        variables, done = self._client.variables, list[Rerun]()
        sessions = rehearsal.sessions
        ranked = sorted(
            sessions, key=lambda id: (not sessions[id], hashlib.sha256(id.encode()).digest())
        )
        with showing_progress(min(count, len(ranked))) as show:
            for story in self._stories(ranked):
                if story.is_protected and POLICY not in variables:
                    raise Invalid(
                        f"the server keeps personal values from its models, and here they would "
                        f"get them. Set {POLICY} to the server's policy."
                    )
                show(len(done), story.session)
                notes = self._anew(version, story)
                done.append(await rerun(version, story, Secrets(variables)))
                done[-1].notes += notes
                if len(done) == count:
                    break
        return done

    def notes(self, version: Version, rehearsal: Rehearsal, only: str | None) -> list[str]:
        notes = []
        if idle := [
            n for n in version.deployments if n not in rehearsal.seen and only in (None, n)
        ]:
            notes.append(f"Not rehearsed, for want of deliveries: {', '.join(idle)}.")
        if unset := sorted(self._current.stored.vars.keys() - version.stored.vars.keys()):
            notes.append(f"The published version has --var {', '.join(unset)}, and this has not.")
        return notes

    def _deliveries(self, **query: Any) -> Iterator[Delivery]:
        cursor = None
        while True:
            answer = self._client.download(
                "rehearsal", "deliveries", limit=1000, cursor=cursor, **query
            )
            page = msgspec.json.decode(answer, type=_Page)
            yield from page.items
            if not (cursor := page.next):
                return

    def _version(self, id: str) -> Version:
        if id not in self._versions:
            found = self._client.get("versions", id)
            files = {path: base64.b64decode(text) for path, text in found["files"].items()}
            stored = StoredVersion(id, self._client.environment, files, found["vars"])
            self._versions[id] = read_version(stored)
        return self._versions[id]

    def _stories(self, sessions: list[str]) -> Iterator[Story]:
        """Of those that ran until they rested, each once although firings were merged into it."""
        seen = set()
        for id in sessions:
            try:
                answer = self._client.download("rehearsal", "sessions", id)
            except Refused as refusal:
                if refusal.status not in (404, 409):
                    raise
                continue
            story = msgspec.json.decode(answer, type=Story)
            if story.session not in seen and story.status in AT_REST - {Status.CANCELLED}:
                seen.add(story.session)
                yield story

    def _delivery_of(self, arrived: Arrived) -> Delivery | None:
        """None for a batch, which no one delivery makes up."""
        if not arrived.delivery or BATCH_VARIABLE in arrived.variables:
            return None
        return next(self._deliveries(id=arrived.delivery), None)

    def _anew(self, version: Version, story: Story) -> list[str]:
        """Makes its inputs those that the folder's routes would give, and tells of the lost."""
        inputs, notes, session = list[Input](), [], story.session
        for input in story.inputs:
            if not (isinstance(input, Arrived) and (stored := self._delivery_of(input))):
                inputs.append(input)
                continue
            routed = reroute(version, stored)
            # The first firing has to start the session, and says which one the others must find.
            firings = [
                each
                for each in (routed.firings if routed else ())
                if each.workflow == story.workflow
                and (each.session == session if inputs else each.hold is None)
            ]
            if firings:
                firing = min(firings, key=lambda each: each.trigger != input.trigger)
                session = firing.session
                inputs.append(_as_input(firing, input))
            else:
                notes.append(f"{stored.id} would not {'reach' if inputs else 'start'} this session")
        story.inputs = inputs
        return notes


def _as_input(firing: Firing, old: Arrived) -> Arrived:
    given = firing.variables or firing.message
    return structs.replace(
        old, trigger=firing.trigger, text=firing.message, variables=firing.variables,
        payload=firing.payload, files=firing.files, args=old.args and to_json(given),
    )  # fmt: skip
