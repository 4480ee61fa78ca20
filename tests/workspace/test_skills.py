"""A state knows of the skills that it is granted, and of no other."""

from tests.support.files import config, flow
from tests.support.models import call, go, together
from tests.workspace.support import answers, caller, failed, use, write

SKILLS = {
    path: text
    for slug in ("tone", "refunds")
    for path, text in {
        f"skills/{slug}/SKILL.md": f"---\nname: {slug}\ndescription: All about {slug}.\n---\n",
        f"skills/{slug}/notes.md": f"A note on {slug}.",
    }.items()
}


def test_a_model_is_shown_and_can_read_only_its_states_skills(desk, models):
    reads = [call("read_file", file_path=f"skills/{slug}/notes.md") for slug in ("tone", "refunds")]
    script = models.script("openai", [together(*reads), go("last"), together(*reads), "Done."])
    states = {
        "first": {"skills": {"allow": ["tone"]}, "to": ["last"]},
        "last": {"skills": {"allow": ["refunds"]}},
    }
    desk.publish(flow(states) | config(models={"default": script.model}) | SKILLS)

    assert desk.run()["status"] == "completed"

    first, last = str(script.asked[0].body), str(script.asked[-1].body)
    assert ("All about tone." in first, "refunds" in first) == (True, False)
    assert ("All about tone." in last, "All about refunds." in last) == (False, True)
    results = script.asked[-1].results_of("read_file")
    assert ["A note on" in each for each in results] == [True, False, False, True]
    assert "lacks the skill refunds" in results[1]


def test_a_skill_that_is_lacking_is_left_out_of_searches(desk):
    desk.publish(caller(skills={"allow_always": ["tone"]}) | SKILLS)

    *found, written = answers(
        desk,
        use("ls", path="skills"),
        use("glob", pattern="**/notes.md"),
        use("glob", pattern="skills/refunds/*"),
        use("grep", pattern="A note"),
        write("skills/tone/notes.md"),
    )

    notes = "/skills/tone/notes.md"
    assert found == ["/skills/tone/", notes, "", f"{notes}:1:A note on tone."]
    assert failed(written, "read-only")
