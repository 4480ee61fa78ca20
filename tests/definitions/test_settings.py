"""hookline.yaml, deployments and the values that differ between environments."""

import pytest

from tests.definitions.samples import EVERYTHING
from tests.definitions.support import (
    CONFIG,
    DEPLOYMENT,
    WORKFLOW,
    errors,
    found,
    machine,
    read,
    said,
)

SIGNED = "secret: {secret: shop}"
MAIL = "type: smtp, from: a@example.com"
REVIEW = "type: human, instructions: A., transitions: [{to: done, description: A.}]"


def model(keys):
    return {CONFIG: f"models: {{default: {{provider: openai, name: small, {keys}}}}}"}


def channel(keys):
    return {CONFIG: f"channels: {{mail: {{{keys}}}}}"}


def source(keys):
    return {DEPLOYMENT: f"source: {{type: webhook, {keys}}}\nroutes: [{{workflow: main}}]"}


def route(keys):
    routes = f"routes:\n  - {{workflow: main, {keys}}}"
    return {DEPLOYMENT: f"source: {{type: webhook, sender: none}}\n{routes}"}


@pytest.mark.parametrize(
    ("files", "path", "words"),
    [
        ({CONFIG: "model: {}"}, "model", "Did you mean 'models'?"),
        ({CONFIG: "models: {a: {provider: openia, name: b}}"}, "models.a.provider", "'openai'?"),
        ({CONFIG: "models: {a: {provider: openai}}"}, "models.a.name", "required"),
        (model("baseUrl: 'http://a'"), "models.default.baseUrl", "Did you mean 'base_url'?"),
        (model("base_url: example.com"), "models.default.base_url", "http or https"),
        (model("price: {input: -1, output: 1}"), "models.default.price.input", "0 or more"),
        (model("price: {input: 1}"), "models.default.price.output", "required"),
        (model("max_output_tokens: 0"), "models.default.max_output_tokens", "above 0"),
        (channel(f"{MAIL}, url: 'http://a'"), "channels.mail.url", "smtp://host:25"),
        (channel(f"{MAIL}, url: 'smtp://a:port'"), "channels.mail.url", "smtp://host:25"),
        (channel(f"{MAIL}, url: 25"), "channels.mail.url", "{secret:"),
        (
            channel("type: smtp, url: 'smtp://a', from: nobody"),
            "channels.mail.from",
            "mail address",
        ),
        (channel("type: smtp, url: 'smtp://a'"), "channels.mail.from", "required"),
        ({CONFIG: "approvals: {main/start: }"}, "approvals.main/start", "no such human state"),
        (
            {CONFIG: "approvals: {default: {notify: [a]}}"},
            "approvals.default.notify.0",
            "no channel",
        ),
        ({CONFIG: "vars: {a: {b: 1}}"}, "vars.a", "text, a number or a boolean"),
        ({DEPLOYMENT: "routes: [{workflow: main}]"}, "source", "required"),
        ({DEPLOYMENT: "source: {type: webhook, sender: none}"}, "routes", "required"),
        ({DEPLOYMENT: "source: {type: webhook, sender: none}\nroutes: []"}, "routes", "one route"),
        (
            {DEPLOYMENT: "source: {sender: none}\nroutes: [{workflow: main}]"},
            "source.type",
            "required",
        ),
        (source(SIGNED), "source.sender", "required"),
        (source(f"sender: strype, {SIGNED}"), "source.sender", "Did you mean 'stripe'?"),
        (source(f"sender: none, {SIGNED}"), "source.secret", "unknown key"),
        (source("sender: github, secret: []"), "source.secret", "one secret or more"),
        (source(f"sender: stripe, {SIGNED}, header: A"), "source.header", "unknown key"),
        (source(f"sender: hmac, {SIGNED}, header: 'A: B'"), "source.header", "header's name"),
        (source(f"sender: hmac, {SIGNED}, algorithm: md5"), "source.algorithm", "sha256"),
        (source(f"sender: hmac, {SIGNED}, encoding: raw"), "source.encoding", "base64, hex"),
        (source("sender: none, id: body."), "source.id", "not valid CEL"),
        (route("wen: 'true'"), "routes.0.wen", "Did you mean 'when'?"),
        (route("trigger: manuel"), "routes.0.trigger", "Did you mean 'manual'?"),
        (route("when: event = 'a'"), "routes.0.when", "Compare with =="),
        (route("when: id\xa0== 'a'"), "routes.0.when", r"unexpected character '\xa0'"),
        (route("when: bdy.paid"), "routes.0.when", "Did you mean 'body'?"),
        (route("when: event.startWith('a')"), "routes.0.when", "no function 'startWith'"),
        (route("message: Thanks"), "routes.0.message", "Text needs its own quotes"),
        (route("key: [body.id]"), "routes.0.key", "Put quotes"),
        (route("inputs: {Total: body.a}"), "routes.0.inputs.Total", "not a variable name"),
        (route("inputs: {total: }"), "routes.0.inputs.total", "expected a CEL expression"),
        (route("inputs: {session: body.a}"), "routes.0.inputs.session", "sets 'session' itself"),
        (route("key: id, on_finished: ignor"), "routes.0.on_finished", "Did you mean 'ignore'?"),
        (route("hold: 1h"), "routes.0.hold", "start: false"),
        (route("start: false"), "routes.0.key", "which session"),
        (route("start: false, key: id, on_finished: restart"), "routes.0.on_finished", "never"),
        (route("when: {var: gone}"), "routes.0.when", "no 'gone' under `vars`"),
    ],
)
def test_a_mistake_is_one_error_that_says_what_to_write(files, path, words):
    assert errors(files) == [path]
    assert words in said(files)


@pytest.mark.parametrize("sender", ["hmac", "token", "github", "stripe", "standard"])
def test_a_signing_sender_needs_a_secret_and_nothing_more(sender):
    assert errors(source(f"sender: {sender}")) == ["source.secret"]
    assert found(source(f"sender: {sender}, {SIGNED}")) == []


@pytest.mark.parametrize("hold", ["90", "'90'", "0s", "1.5h", "1 h", "-1h", "1w", "99999d", "[]"])
def test_a_malformed_duration_is_refused(hold):
    assert errors(route(f"start: false, key: id, hold: {hold}")) == ["routes.0.hold"]


def test_a_route_to_an_unknown_workflow_names_the_place_and_the_nearest():
    files = {DEPLOYMENT: "source: {type: webhook, sender: none}\nroutes:\n  - workflow: mian"}
    assert said(files) == (
        "deployments/shop.yaml:3:5: error: routes.0.workflow: "
        "there is no workflow 'mian'. Did you mean 'main'?"
    )


def test_a_starting_route_must_map_every_required_input():
    workflow = {WORKFLOW: machine("triggers: {manual: {requires: [a, b, c]}}")}
    assert errors(workflow | route("inputs: {b: body.b}")) == [
        "routes.0.inputs.a",
        "routes.0.inputs.c",
    ]


def test_a_route_that_only_delivers_may_name_an_undeclared_trigger():
    assert found(route("start: false, trigger: paid, key: body.id")) == []


@pytest.mark.parametrize(
    ("keys", "expected"),
    [("when: 'true'", ["warning routes.0.on_finished"]), ("on_finished: continue", [])],
)
def test_a_route_that_would_continue_past_an_approval_has_to_say_so(keys, expected):
    keyed = machine(f"{REVIEW}, triggers: {{manual: {{session: triggers.-1.body.id}}}}")

    assert found(route(keys) | {WORKFLOW: keyed}) == expected


def test_on_finished_without_a_key_draws_a_warning():
    assert found(route("on_finished: ignore")) == ["warning routes.0.on_finished"]


@pytest.mark.parametrize(
    ("approvers", "expected"),
    [("[]", "warning states.start"), ("[lead]", "error states.start.approvers.0")],
)
def test_approvers_must_be_reachable_by_mail_once_there_is_a_channel(approvers, expected):
    files = channel(f"{MAIL}, url: 'smtp://a'") | {
        WORKFLOW: machine(f"{REVIEW}, approvers: {approvers}")
    }
    assert found(files, "error", "warning") == [expected]


@pytest.mark.parametrize(
    "written",
    [
        "hunter7731",
        "7731",
        "[hunter7731]",
        "{hunter7731}",
        "{value: hunter7731}",
        "{secret: 7731}",
        "{secret: hunter/7731=}",
        "{secret: a, hunter7731: b}",
        f"{{secret: whsec_{'7731' * 8}}}",
        "!hunter7731 ",
        "!a!hunter7731 ",
        "*hunter7731 ",
        "{var: key}",
    ],
)
@pytest.mark.parametrize(
    "place",
    [
        lambda text: source(f"sender: hmac, secret: {text}"),
        lambda text: source(f"sender: hmac, secret: [{{secret: a}}, {text}]"),
        lambda text: model(f"api_key: {text}"),
        lambda text: channel(f"{MAIL}, url: {text}"),
    ],
    ids=["source", "rotation", "model", "channel"],
)
def test_a_secret_that_is_written_out_is_refused_and_not_repeated(place, written):
    files = place(written)
    files[CONFIG] = "vars: {key: hunter7731}\n" + files.get(CONFIG, "")
    assert len(errors(files)) == 1
    assert "7731" not in said(files)


@pytest.mark.parametrize(
    "files",
    [
        channel(f"{MAIL}, url: 'smtps://me:hunter7731@mail.example.com'"),
        model("base_url: 'https://me:hunter7731@example.com'"),
        model("base_url: 'https://hunter7731@example.com'"),
        model("base_url: 'htps://me:hunter7731@example.com'"),
        model("apikey: hunter7731"),
        source("sender: hmac, secrets: hunter7731"),
    ],
)
def test_a_password_in_an_address_or_under_a_misspelt_key_is_not_repeated(files):
    assert len(errors(files)) == 1
    assert "7731" not in said(files)


def test_a_var_takes_its_default():
    version = read(EVERYTHING)
    assert version.config.models["default"].name == "small"
    assert version.deployments["shop"].routes[1].hold == 2 * 3_600_000


def test_an_override_is_read_as_the_kind_of_its_default():
    version = read(EVERYTHING, model="4", limit="7", loud="false")
    chosen = version.config.models["default"]
    assert (chosen.name, chosen.max_output_tokens) == ("4", 7)
    assert version.deployments["shop"].routes[2].start is False


@pytest.mark.parametrize(
    ("values", "path"),
    [({"limt": "1"}, "vars"), ({"limit": "many"}, "vars.limit"), ({"loud": "1"}, "vars.loud")],
)
def test_an_override_that_fits_no_var_is_refused(values, path):
    assert errors(EVERYTHING, **values) == [path]


def test_a_var_with_no_default_blocks_publishing_until_it_is_given():
    files = {CONFIG: "vars: {name: }\nmodels: {default: {provider: openai, name: {var: name}}}"}
    assert found(files) == ["blocker models.default.name"]
    assert found(files, name="small") == []
