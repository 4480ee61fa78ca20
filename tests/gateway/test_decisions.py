import html
from concurrent.futures import ThreadPoolExecutor

import pytest
from aiosmtpd.smtp import AuthResult

from tests.support.files import ENDINGS, advance, config, flow, review, store
from tests.support.mail import Mailbox
from tests.support.waiting import until

LEAD, CFO = "lead@example.com", "cfo@example.com"
HOSTILE = "<script>alert(1)</script>"


@pytest.fixture
def ask(api, mailbox):
    """Starts a session that waits for a decision, whose links go by mail."""

    def start(prepare="", variables=None, channel=None, **keys):
        states = {
            "prepare": {"run": prepare + advance("ask"), "to": ["ask"]},
            "ask": review(**{"approvers": [LEAD, CFO]} | keys),
            **ENDINGS,
        }
        channels = {"mail": channel or mailbox.channel}
        api.publish(
            flow(states) | config(channels=channels, approvals={"default": {"notify": ["mail"]}})
        )
        return api.run(variables=variables)["id"]

    return start


def notices(api, session):
    return {
        notice["to"]: notice for notice in api.list("/decisions", session=session)[0]["notices"]
    }


def test_each_approver_gets_an_own_link_and_the_first_answer_wins(api, mailbox, ask):
    id = ask()
    lead, cfo = mailbox.link(LEAD), mailbox.link(CFO)

    first = api.http.post(lead, data={"choice": "paid", "comment": "Fine.\r\nGo on."})
    late = api.http.post(cfo, data={"choice": "declined"})

    assert lead != cfo
    assert (first.status_code, late.status_code) == (200, 409)
    assert f"Decided by {LEAD}: Approve" in late.text
    assert f"Decided by {LEAD}: Approve" in api.http.get(cfo).text
    session = api.rested(id)
    assert (session["status"], session["state"]) == ("completed", "paid")
    [decision] = api.list("/decisions", session=id)
    assert session["variables"]["last_decision"] == {"choice": "paid", "votes": decision["votes"]}
    assert [(v["by"], v["comment"], v["via"], v["override"]) for v in decision["votes"]] == [
        (LEAD, "Fine.\nGo on.", "link", False)
    ]


def test_a_form_with_two_choices_decides_nothing(api, mailbox, ask):
    id = ask()

    response = api.http.post(mailbox.link(LEAD), data={"choice": ["declined", "paid"]})

    assert (response.status_code, api.decision(id)["votes"]) == (422, [])


def test_fetching_a_link_decides_nothing(api, mailbox, ask):
    id = ask()
    link = mailbox.link(LEAD)

    responses = [
        api.http.request(method, link + "?choice=paid") for method in ("HEAD", "GET", "GET")
    ]

    assert [response.status_code for response in responses] == [200] * 3
    assert responses[1].headers["referrer-policy"] == "no-referrer"
    assert api.rested(id)["status"] == "awaiting_decision"
    assert api.http.post(link, data={"choice": "declined"}).status_code == 200


def test_twenty_simultaneous_answers_give_one_outcome(api, mailbox, ask):
    id = ask()
    answers = [(mailbox.link(LEAD), "paid"), (mailbox.link(CFO), "declined")] * 10

    with ThreadPoolExecutor(20) as pool:
        statuses = list(
            pool.map(lambda a: api.http.post(a[0], data={"choice": a[1]}).status_code, answers)
        )

    assert sorted(statuses) == [200] + [409] * 19
    assert api.rested(id)["state"] == answers[statuses.index(200)][1]
    assert len(api.events(id, "decided")) == 1


@pytest.mark.parametrize(
    "form",
    [{}, {"choice": "prepare"}, {"choice": "paid\0"}, {"choice": "paid", "comment": "x" * 10_001}],
)
def test_an_invalid_answer_changes_nothing_and_keeps_the_form(api, mailbox, ask, form):
    id = ask()

    response = api.http.post(mailbox.link(LEAD), data=form)

    assert response.status_code == 422
    assert "Nothing was recorded" in response.text and "<form" in response.text
    assert api.decision(id)["votes"] == []


def test_a_made_up_link_finds_nothing(api, mailbox, ask):
    id = ask()
    link = mailbox.link(LEAD)
    base = link.rpartition("/")[0]

    for guess in (link[:-1], f"{base}/{api.decision(id)['id']}", f"{base}/%00"):
        assert api.http.post(guess, data={"choice": "paid"}).status_code == 404


def test_a_link_is_in_no_log_answer_or_database_file(api, mailbox, ask):
    id = ask()
    link = mailbox.link(LEAD)
    api.http.post(link, data={"choice": "paid"})

    token = link.rpartition("/")[2]
    assert token not in api.server.output + str([api.list("/decisions"), api.events(id)])
    assert not any(token.encode() in file.read_bytes() for file in api.server.data.iterdir())


def test_a_link_from_an_earlier_visit_cannot_answer_a_later_one(api, mailbox, ask):
    again = {"to": "prepare", "type": "refine", "description": "Once more."}
    id = ask(transitions=[*review()["transitions"], again])
    old = mailbox.link(LEAD)
    api.http.post(old, data={"choice": "prepare"})
    new = mailbox.link(LEAD, 2)

    assert api.http.post(old, data={"choice": "paid"}).status_code == 409
    assert api.http.post(new, data={"choice": "declined"}).status_code == 200
    assert api.rested(id)["state"] == "declined"


def test_the_brief_the_title_and_the_evidence_stay_text(api, mailbox, ask):
    write = "await tools.write_file({ file_path: 'scratchpad/<b>.html', content: variables.text });"
    title = f"{HOSTILE}\r\nBcc: thief@example.com =?utf-8?q?=0D=0ACc:_x?="
    ask(
        write,
        {"text": HOSTILE, "title": title},
        instructions="Pay ${{text}}?",
        evidence=["scratchpad/<b>.html", "gone.txt"],
    )
    mail, link = mailbox.to(LEAD), mailbox.link(LEAD)

    page = api.http.get(link).text
    closed = api.http.post(link, data={"choice": "paid", "comment": HOSTILE}).text

    assert page.count(html.escape(HOSTILE)) == 3
    assert "The workflow did not produce this file." in page
    for markup in (page, closed, mail.get_body("html").get_content()):
        assert html.escape(HOSTILE) in markup and "<script" not in markup and "<b>" not in markup
    assert (mail["Bcc"], mail["Cc"], "\n" in mail["Subject"]) == (None, None, False)


def test_evidence_downloads_whole_as_an_attachment_while_the_decision_is_open(api, mailbox, ask):
    write = "await tools.write_file({ file_path: 'scratchpad/é.txt', content: 'x'.repeat(60000) });"
    id = ask(write, evidence=["/scratchpad/é.txt"])
    link = mailbox.link(LEAD)

    download = api.http.get(f"{link}/evidence/0")

    assert "Only the beginning is shown." in api.http.get(link).text
    assert (len(download.content), download.headers["content-disposition"]) == (
        60_000,
        "attachment; filename*=UTF-8''%C3%A9.txt",
    )
    for unknown in ("1", "-1", "9" * 5000):
        assert api.http.get(f"{link}/evidence/{unknown}").status_code == 404
    api.decide(id, "paid")
    assert api.http.get(f"{link}/evidence/0").status_code == 404


def test_the_api_key_overrides_named_approvers_on_the_record(api, ask):
    id = ask()
    decision = api.decision(id)
    path = f"/decisions/{decision['id']}"

    wrong, first, late = (api.post(path, choice=choice) for choice in ("nope", "paid", "declined"))

    assert [choice["id"] for choice in decision["choices"]] == ["paid", "declined"]
    assert (wrong.status_code, first.status_code, late.status_code) == (422, 200, 409)
    assert [(vote["by"], vote["override"]) for vote in first.json()["votes"]] == [("admin", True)]
    assert late.json()["detail"] == "admin has already decided this, and chose paid"


def test_cancelling_closes_the_decision_and_its_links(api, mailbox, ask):
    id = ask()
    link = mailbox.link(LEAD)

    cancelled = api.post(f"/sessions/{id}/cancel").json()
    late = api.http.post(link, data={"choice": "paid"})

    assert cancelled["status"] == api.list("/decisions")[0]["status"] == "cancelled"
    assert (late.status_code, "This request was cancelled." in late.text) == (409, True)
    assert api.post(f"/sessions/{id}/cancel").status_code == 409


def test_approvers_come_from_a_firing_or_from_a_scripts_lock(api, ask):
    id = ask(
        store(f"{{ boss: '{CFO}' }}", lock=True),
        {"team": [LEAD, LEAD.upper()]},
        approvers=["${{team}}", "${{boss}}"],
    )

    assert api.decision(id)["approvers"] == [LEAD, CFO]


@pytest.mark.parametrize(
    ("prepare", "variables", "cause"),
    [
        (store(f"{{ who: '{LEAD}' }}"), {}, "who cannot name an approver"),
        ("", {}, "who is not set"),
        ("", {"who": []}, "there are 0"),
        ("", {"who": f"{LEAD}\nBcc: x@example.com"}, "is not an approver's name"),
        ("", {"who": "The lead"}, "is not a mail address"),
    ],
)
def test_without_a_sound_approver_the_state_fails_and_nobody_is_asked(
    api, ask, prepare, variables, cause
):
    session = api.rested(ask(prepare, variables, approvers=["${{who}}"]))

    assert (session["status"], cause in session["error"]["reason"]) == ("rejected", True)
    assert api.list("/decisions") == []


def test_with_no_channel_the_link_is_printed(api):
    api.publish(flow({"ask": review(approvers=[f"{api.name}@example.com"]), **ENDINGS}))
    id = api.run()["id"]

    link = api.server.find(rf"Link for {api.name}@example.com: (\S+)")[1]

    api.http.post(link, data={"choice": "paid"})
    assert api.rested(id)["state"] == "paid"


def test_a_mail_server_that_is_down_delays_the_mail_and_loses_nothing(api, mailbox, ask):
    mailbox.stop()
    id = ask()
    until(lambda: notices(api, id)[LEAD]["error"])

    mailbox.start()

    assert api.http.get(mailbox.link(LEAD)).status_code == 200
    until(lambda: notices(api, id)[LEAD]["status"] == "sent")


def test_a_refusal_for_now_is_retried_and_one_for_good_is_visible(api, mailbox, ask):
    mailbox.refusals = {LEAD: ["451 Try later"], CFO: ["550 No such user"]}
    id = ask()

    until(lambda: notices(api, id)[LEAD]["status"] == "sent")

    failed = notices(api, id)[CFO]
    assert (failed["status"], failed["error"]) == (
        "failed",
        "the mail server answered 550 No such user",
    )
    assert [to for to, _ in mailbox.mails] == [[LEAD]]


@pytest.mark.filterwarnings("ignore:.*(Requiring AUTH|login_data)")
def test_the_login_in_a_secret_address_is_used(api, ask):
    def check(server, session, envelope, mechanism, login):
        return AuthResult(
            success=(login.login, login.password) == (b"me@example.com", b"p@ss/word"),
            handled=False,
        )

    guarded = Mailbox(authenticator=check, auth_required=True, auth_require_tls=False).start()
    api.set_secrets(smtp=f"smtp://me%40example.com:p%40ss%2Fword@127.0.0.1:{guarded.port}")
    try:
        ask(channel=guarded.channel | {"url": {"secret": "smtp"}})
        assert guarded.to(LEAD)["From"] == "approvals@example.com"
    finally:
        guarded.stop()


def test_starttls_is_never_dropped_for_a_server_that_lacks_it(api, mailbox, ask):
    id = ask(channel=mailbox.channel | {"url": mailbox.url.replace("smtp", "smtp+starttls")})

    assert "STARTTLS" in until(lambda: notices(api, id)[LEAD]["error"])
    assert mailbox.mails == []
