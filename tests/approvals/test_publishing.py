"""Rules that could not be kept are refused when they are published."""

import pytest

from hookline.definitions.governance import tool_names
from hookline_deployments.connections.names import REST
from hookline_runtime.machine.tools.built_in import own_tools
from tests.approvals.support import ANN, BOB, asking
from tests.definitions.support import MODELS, read
from tests.support.files import TRIVIAL, config
from tests.support.processes import hookline, write_files

UNTYPED = {"transitions": [{"to": to, "description": "Go."} for to in ("paid", "declined")]}
MAIL = {"mail": {"type": "smtp", "url": "smtp://a", "from": "approvals@example.com"}}


def tool(channels=None, **keys):
    entries = [{"tool": "rest__request"} | keys]
    return TRIVIAL | config(tool_approvals=entries, channels=channels or {}, models=MODELS)


@pytest.mark.parametrize(
    ("files", "path", "words"),
    [
        (asking({}, quorum=3), "quorum", "only 2 can approve"),
        (asking({}, UNTYPED, quorum=2), "quorum", "needs a `type`"),
        (asking({}, {"approvers": []}, quorum=2), "quorum", "needs named `approvers`"),
        (asking({}, {"approvers": ["ann"]}, sign_in="required"), "sign_in", "not a mail address"),
        (asking({}, sign_in=True), "sign_in", "required"),
        (asking({}, expire={"after": "1d", "to": "paid"}), "expire.to", "silence is no approval"),
        (asking({}, expire={"after": "1d", "to": "decline"}), "expire.to", "'declined'?"),
        (asking({}, UNTYPED, expire={"after": "1d"}), "expire", "Give `to`"),
        (asking({}, escalate={"after": "1d", "to": []}), "escalate.to", "name 1 to 50"),
        (asking({}, remind_after="4 hours"), "remind_after", "not a duration"),
        (tool(tool="rest_request"), "tool", "Did you mean 'rest__request'?"),
        (tool(tool="archmax_advance"), "tool", "Use a human state"),
        (tool(connection="biling"), "connection", "no connection"),
        (tool(workflows="flwo"), "workflows", "'flow'?"),
        (tool(when="body.amount > 5"), "when", "expressions see args"),
        (tool(expire={"after": "1d", "to": "allow"}), "expire.to", "is denied"),
        (asking(MAIL, escalate={"after": "1d", "to": "cfo"}), "escalate", "not a mail address"),
        (tool(MAIL, approvers="lead"), "approvers", "not a mail address"),
        (tool(args={"methd": "POST"}), "args.methd", "'method'?"),
        (tool(args={"method": "Post"}), "args.method", "'POST'?"),
        (tool(paths="/refunds"), "paths", "Use `args`"),
        (tool(tool="channels__send", args={"chanel": "a"}), "args.chanel", "'channel'?"),
        (tool(tool="channels__send", paths="a"), "paths", "Use `args`"),
        (tool(tool="move_file", args={"file_path": "a"}), "args.file_path", "destination"),
        (tool(tool="write_file", args={"path": "a"}, paths="b"), "paths", "not both"),
        (asking(MAIL | {"spare": MAIL["mail"]}, notify=None), "notify", "ask: mail, spare"),
        (tool(source="mcp"), "source", "unknown key"),
        (tool(notify=["mail"]), "notify.0", "no channel"),
        (TRIVIAL | config(people={ANN: {"slack": "U1"}, BOB: {"slack": "U1"}}), "slack", "id too"),
        (TRIVIAL | config(channels={"a": {"type": "teams", "url": "https://a"}}), "url", "secret"),
    ],
)
def test_a_rule_that_cannot_be_kept_is_one_error_at_its_key(files, path, words):
    [problem] = [each for each in read(files).problems if each.severity != "warning"]

    assert problem.file == "hookline.yaml" and f"{path}: " in str(problem)
    assert words in problem.message


def test_one_channel_or_operator_needs_no_list():
    channels = MAIL | {"spare": MAIL["mail"]}
    keys = {"operators": ANN, "approvals": {"default": {"notify": "spare"}}}
    version = read(config(models=MODELS, channels=channels, **keys))

    assert (version.problems, version.config.operators) == ([], [ANN])
    assert version.config.operators_policy().channels == {"spare": "mail"}


def test_guards_are_checked_against_the_arguments_that_the_tools_really_have():
    specs = [spec for spec in (REST, *own_tools({})) if spec.name not in tool_names.ALL_CONTROLS]

    assert {spec.name: set(spec.parameters["properties"]) for spec in specs} == {
        name: set(tool_names.arguments_of(name))
        for name in tool_names.BUILT_IN - tool_names.ALL_CONTROLS
    }


def test_sign_in_is_not_published_on_a_server_that_has_no_provider(tmp_path):
    folder = write_files(tmp_path, asking({}, sign_in="required"))

    refused = hookline("up", folder, "--port", 0)

    assert (refused.returncode, "HOOKLINE_OIDC_ISSUER" in refused.stderr) == (1, True)
    assert hookline("validate", folder).returncode == 0
