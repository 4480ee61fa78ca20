"""The five scripts that come with Hookline, against a model that plays each part."""

import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from tests.scripts.support import Echo, narration
from tests.support.files import TRIVIAL
from tests.support.marks import on_sqlite
from tests.support.models import Reply
from tests.support.processes import hookline, write_files

REFUSED = Reply("No.", status=400)


def play(api, models, name, args, parts):
    """`parts` has, by a pattern in the task, the reply or a function from the match to it."""

    def answer(task):
        for pattern, reply in parts.items():
            if found := re.search(pattern, task, re.DOTALL):
                return reply(found) if callable(reply) else reply
        return REFUSED

    api.publish(Echo(models, answer).files("return 1"))
    return api.finished(api.post("/scripts/sessions", name=name, args=args).json()["id"])


@on_sqlite
def test_understand_explains_from_the_areas_that_were_read(api, models):
    notes = {
        "purpose": "Stores.",
        "facts": [{"fact": "It commits.", "where": "a.py:1"}],
        "unclear": [],
    }
    parts = {
        "^Look over": {"areas": ["store/", "api/"]},
        "^Read this area.*store/": notes,
        "^Answer.*Why\\?.*It commits.*api/": "Because.",
    }
    session = play(api, models, "understand", "Why?", parts)

    assert session["output"] == {
        "answer": "Because.",
        "notes": [{"area": "store/"} | notes],
        "unread": ["api/"],
    }
    assert "Not read: api/" in narration(api, session["id"])


@on_sqlite
def test_design_builds_on_the_proposal_that_scored_best(api, models):
    parts = {
        "aiming at (small|safe)": lambda found: f"Plan {found[1]}",
        "^Score.*Plan (\\w+)": lambda found: {
            "score": 9 if found[1] == "safe" else 4,
            "weakness": "w",
        },
        "^Write the final.*?Plan (\\w+)": lambda found: f"Built on {found[1]}",
    }
    args = {"problem": "Retries.", "angles": ["small", "safe", "unanswered"]}

    output = play(api, models, "design", args, parts)["output"]

    assert output["design"] == "Built on safe"
    assert [(each["angle"], each["score"]) for each in output["ranking"]] == [
        ("safe", 9),
        ("small", 4),
    ]


@on_sqlite
def test_review_keeps_what_two_of_three_sceptics_cannot_refute(api, models):
    def finding(line, problem):
        return {"file": "a.py", "line": line, "severity": "high", "problem": problem}

    parts = {
        "fault: one": {"findings": [finding(1, "real"), finding(2, "imagined"), finding(3, "odd")]},
        "fault: two": {"findings": [finding(1, "also")]},
        "be reached.*real|imagined": {"refuted": True, "why": "no"},
        "^Try to refute.*real": {"refuted": False, "why": "yes"},
    }
    args = {"diff": "+x", "lenses": ["one", "two", "three"]}

    output = play(api, models, "review", args, parts)["output"]

    assert output["confirmed"] == [finding(1, "real\nalso")]
    assert [each["line"] for each in output["refuted"] + output["unverified"]] == [2, 3]
    assert output["missed"] == ["three"]


@on_sqlite
def test_research_answers_from_checked_claims_and_ends_when_nothing_is_new(api, models):
    claims = [{"claim": "true one", "source": "s"}, {"claim": "false one", "source": "s"}]
    parts = {
        "^List up.*Searched: (\\[.*?\\])": lambda found: {
            "angles": [f"angle {len(json.loads(found[1]))}"]
        },
        "^Look this up": {"claims": claims},
        "^Open the source.*(true|false) one": lambda found: {
            "holds": found[1] == "true",
            "why": "w",
        },
        "^Answer(?!.*false one).*true one": "So it is.",
    }
    session = play(api, models, "research", {"question": "Is it?", "rounds": 9}, parts)

    assert session["output"] == {
        "answer": "So it is.",
        "claims": claims[:1],
        "dropped": [claims[1] | {"why": "w"}],
    }
    assert len(api.events(session["id"], "agent_called")) == 7


MIGRATOR = """
    import json, os, sys
    task = sys.stdin.read()
    if "Make the change" in task:
        if changed := "in a.py" in task:
            open("a.py", "w").write("new")
        print(json.dumps({"changed": changed, "worktree": os.getcwd(), "evidence": "e"}))
    elif "Another agent" in task:
        there = task.split("in the git worktree ")[1].split(". Read")[0]
        print(json.dumps({"passed": open(f"{there}/a.py").read() == "new", "why": "w"}))
    else:
        print(json.dumps({"sites": ["a.py", "b.py"]}))
"""


def test_migrate_changes_each_place_in_a_worktree_and_has_it_verified(up, repo, tmp_path):
    write_files(tmp_path, {"migrator.py": MIGRATOR})
    api = up(
        TRIVIAL,
        HOOKLINE_HARNESSES="own",
        HOOKLINE_HARNESS_COMMAND_OWN=shlex.join([sys.executable, str(tmp_path / "migrator.py")]),
        HOOKLINE_HARNESS_DIR=repo,
        TMPDIR=tmp_path,
    )
    started = api.post("/scripts/sessions", name="migrate", args="Rename it.", harness="own")

    results = api.finished(started.json()["id"])["output"]["results"]

    assert [(each["site"], each["state"]) for each in results] == [
        ("a.py", "verified"),
        ("b.py", "unchanged"),
    ]
    assert not (repo / "a.py").exists()


@on_sqlite
@pytest.mark.parametrize("name", ["understand", "design", "review", "migrate"])
def test_one_whose_agents_all_fail_does_not_pass_for_a_result(api, models, name):
    assert play(api, models, name, "Anything.", {})["status"] == "failed"


def test_the_example_takes_a_webhook_to_a_digest(up, tmp_path, models):
    def answer(task):
        topic = {"topic": "product" if "teapot" in task else "delivery"}
        return topic if task.startswith("Name the topic") else f"{task.count(chr(10))} said so."

    model = Echo(models, answer).script
    example = Path(__file__).parents[2] / "examples/feedback"
    folder = shutil.copytree(example, tmp_path / "env", ignore=shutil.ignore_patterns(".*"))
    values = {"provider": "openai", "model": model.name, "base_url": model.model["base_url"]}
    secrets = {"HOOKLINE_SECRET_SURVEY": "from the survey", "HOOKLINE_SECRET_LLM": "sk-test"}
    api = up({}, *(f"--var={k}={v}" for k, v in values.items()), **secrets)

    sent = hookline(
        *("send", "survey", "samples/closed.json", "--json"),
        cwd=folder, HOOKLINE_URL=api.server.url, **secrets,
    )  # fmt: skip

    assert api.finished(*json.loads(sent.stdout)["sessions"])["output"] == {
        "topics": [
            {"topic": "delivery", "count": 2, "summary": "2 said so."},
            {"topic": "product", "count": 1, "summary": "1 said so."},
        ],
        "unsorted": [],
    }
