"""The examples, as people's editors and systems save them, mean what the clean files mean."""

import codecs
import json
import shutil
import unicodedata

import pytest

from hookline.core.errors import Invalid
from hookline.services.pii.policy import read_policy
from hookline.services.secrets import Secrets
from hookline_deployments.cases.finding import all_cases, problems_in_cases, read_case
from hookline_deployments.cases.samples import try_sample
from hookline_deployments.packages.package import build
from hookline_deployments.versions.directories import read_directory, write_into
from hookline_deployments.versions.version import read_version, version_of
from tests.definitions.support import CONFIG, DEPLOYMENT, EXAMPLE, ROOT, WORKFLOW, read, said
from tests.support.processes import hookline, write_files

SAVED = {
    "BOM and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 BE": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "blank lines": lambda text: f"\n{text}\n\n".encode(),
}
saved = pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
LITTER = ["Thumbs.db", "desktop.ini", ".DS_Store", "Icon\r", "__MACOSX/a.yaml", "~$notes.docx"]
LITTER += ["a.yaml~", "#a.yaml#", ".a.yaml.swp", "a.yaml:Zone.Identifier"]
CLAIMS = ROOT / "examples/claims"
FOLDERS = {
    "agents": "AGENT",
    "skills": "SKILL",
    "competencies": "COMPETENCY",
    "workflows": "workflow",
}
SPEC = {"openapi": "3.1.0", "paths": {"/a": {"get": {"operationId": "a", "summary": "Café"}}}}


def claims():
    """Its environment, with the packages where an install would put them."""
    files = read_directory(CLAIMS / "environment")
    for folder, stem in FOLDERS.items():
        for entry in CLAIMS.glob(f"packages/*/payload/{stem}.*"):
            root = f"{folder}/{entry.parents[1].name}"
            files |= {f"{root}/{path}": data for path, data in read_directory(entry.parent).items()}
    return files


def accented():
    """The starter, with accents in the name of each file that another one names."""
    crm = {"type": "openapi", "spec": "gérant.json", "base_url": "https://crm.example"}
    config = {"connections": {"crm": crm}, "mounts": {"notes": {"path": "résumés"}}}
    files = read_directory(EXAMPLE) | {"résumés/été.md": b"Hot.", "AGENTS.md": "Grüße".encode()}
    files |= {CONFIG: json.dumps(config, ensure_ascii=False).encode()}
    files |= {"gérant.json": json.dumps(SPEC, indent=1).encode()}
    files["workflows/dispute/workflow.yaml"] += b"mounts: {allow_always: [notes]}\n"
    for old, new in {"assess.js": "évaluer.js", "dispute.json": "litige reçu.json"}.items():
        files = {
            p.replace(old, new): d.replace(old.encode(), new.encode()) for p, d in files.items()
        }
    return files


EXAMPLES = {name: read_directory(ROOT / "examples" / name) for name in ("feedback", "support")}
EXAMPLES |= {"claims": claims(), "starter": accented()}


def meaning(files):
    version = read_version(version_of("default", files, {}))
    assert version.problems + problems_in_cases(version) == []
    cases = [read_case(version, case) for case in all_cases(version)]
    samples = [try_sample(version, c.owner, c.written, c.request) for c in cases if c.is_sample]
    assert samples and all(attempt.has_passed for attempt in samples)
    bundles = [
        (b.workflow, b.prose, b.pipeline, b.script and b.script.meta, text.strip())
        for b in version.runnables.values()
        for text in (b.shared_prompt or "", *b.scripts.values())
    ]
    skills = [
        (skill.description, skill.body, [data.strip() for data in skill.files.values()])
        for skill in version.skills.values()
    ]
    return version.config, version.apis, bundles, skills, [case.written for case in cases], samples


@pytest.mark.parametrize("files", EXAMPLES.values(), ids=EXAMPLES)
def test_neither_the_way_of_saving_nor_yml_changes_what_an_example_means(files):
    clean = meaning(files)

    for name, save in SAVED.items():
        assert meaning({path: save(data.decode()) for path, data in files.items()}) == clean, name
    assert meaning({path.replace(".yaml", ".yml"): data for path, data in files.items()}) == clean


@saved
def test_a_secret_a_policy_and_a_manifest_are_read_however_they_are_saved(tmp_path, save):
    package = shutil.copytree(CLAIMS / "packages/cover-checker", tmp_path / "package")
    clean = build(package)[0].archive
    texts = {"pii.yaml": (CLAIMS / "pii.yaml").read_text(), "default/key": "sécret\n"}
    texts["package/MANIFEST.toml"] = (package / "MANIFEST.toml").read_text()
    write_files(tmp_path, {path: save(text) for path, text in texts.items()})
    write_files(package / "payload", dict.fromkeys(LITTER, b"\xff"))

    assert Secrets({"HOOKLINE_SECRETS_DIR": str(tmp_path)}).get("default", "key") == "sécret"
    assert "POLICY_NUMBER" in read_policy({"HOOKLINE_PII_POLICY": str(tmp_path / "pii.yaml")}).words
    assert build(package)[0].archive == clean


@pytest.mark.parametrize("name", ["BOM and CRLF", "CR", "UTF-16"])
def test_positions_do_not_depend_on_how_a_file_was_saved(name):
    text = "titel: é\nstates: {start: {triggers: {manual: }}}\nmetadata: é\n"
    assert said({WORKFLOW: SAVED[name](text)}) == said({WORKFLOW: text})


def test_positions_in_frontmatter_count_the_lines_above_it():
    assert "SKILL.md:4:1: error: name" in said({"skills/a/SKILL.md": b"\n\n---\nname: b\n---\n"})


def apart(text):
    return unicodedata.normalize("NFD", text)


def test_a_folder_from_a_mac_with_litter_is_the_same_version_and_passes_its_cases(tmp_path):
    files = EXAMPLES["starter"]
    folder = write_files(tmp_path / "Mes données", {apart(p): data for p, data in files.items()})
    for inner in ("", "workflows", "deployments", "workflows/dispute/tests"):
        write_files(folder / inner, dict.fromkeys(LITTER, b"\xff"))

    assert read_directory(folder) == files
    assert hookline("test", folder).returncode == 0


def test_a_name_that_is_pasted_from_a_mac_finds_its_file():
    files = {path: apart(data.decode()).encode() for path, data in accented().items()}
    version = read_version(version_of("default", {apart(p): d for p, d in files.items()}, {}))

    assert version.problems + problems_in_cases(version) == []
    assert version.id == version_of("default", files, {}).id


def test_a_save_replaces_a_file_whose_accents_are_written_apart(tmp_path):
    write_files(tmp_path, {apart("été/thé.md"): "1", apart("né/a.md"): "1"})

    write_into(tmp_path, {"été/thé.md": b"2", "été/new.md": b"3", "né/a.md": None})

    assert read_directory(tmp_path) == {"été/thé.md": b"2", "été/new.md": b"3"}
    assert len(list(tmp_path.iterdir())) == 1


def test_two_files_of_one_name_are_refused(tmp_path):
    write_files(tmp_path, {"é.md": "1", apart("é.md"): "2"})

    if len(list(tmp_path.iterdir())) == 1:
        pytest.skip("this disk takes them for one file")
    with pytest.raises(Invalid, match="two files are named é"):
        read_directory(tmp_path)


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("Hookline.yaml", "error: this is passed over. Name it hookline.yaml"),
        ("hookline.yaml.txt", "error: this is passed over. Name it hookline.yaml"),
        ("agents.md", "warning: this is passed over. Name it AGENTS.md"),
        ("deployments/shop.YAML", "Name it deployments/<name>.yaml"),
        ("Deployments/shop.yaml", "Name it deployments/<name>.yaml"),
        ("workflows/main/Tests/a.test.yml", "Name it tests/<name>.test.yaml"),
    ],
)
def test_a_file_that_is_almost_named_right_is_not_passed_over_in_silence(path, words):
    [problem] = read({path: ""}).problems

    assert problem.file == path and words in str(problem)


def test_a_cron_line_needs_quotes_only_where_yaml_would_misread_it():
    source = "routes: [{workflow: main}]\nsource:\n  type: schedule\n  cron: 0 9 * * 1,3 # Twice."
    inline = "states: {start: {triggers: {a: {type: schedule, cron: 0 9 * * 1,3}}}}"

    assert read({DEPLOYMENT: source}).schedules["shop"].cron == "0 9 * * 1,3"
    assert "error: states.start.triggers.a.cron: within { }" in said({WORKFLOW: inline})


def test_a_type_that_is_left_blank_asks_for_a_value():
    blank = "routes: [{workflow: main}]\nsource:\n  type:"
    assert "source.type: this needs a value" in said({DEPLOYMENT: blank})
