"""Links expire, and with `sign_in` they work for their approver alone."""

from tests.approvals.support import ANN, BOB, asking, form_of, vote
from tests.support.browsers import chromium
from tests.support.files import ENDINGS, advance, config, flow, review
from tests.support.marks import on_both_databases, on_sqlite
from tests.support.oidc import new_client
from tests.support.waiting import until

HOSTILE = "<img src=x onerror=alert(1)><script>document.title='run'</script>"


def with_evidence(mailbox, **policy):
    write = "await tools.write_file({ file_path: 'scratchpad/a.html', content: variables.text });"
    ask = review(approvers=[ANN, BOB], evidence=["scratchpad/a.html"])
    states = {"write": {"run": write + advance("ask"), "to": ["ask"]}, "ask": ask, **ENDINGS}
    return flow(states) | config(channels={"mail": mailbox.channel}, approvals={"default": policy})


@on_both_databases
def test_an_expired_link_shows_nothing_and_can_order_one_successor(api, mailbox):
    api.publish(with_evidence(mailbox, link_lifetime="1s"))
    id = api.start(variables={"text": "x"})
    old = mailbox.link(ANN)
    until(lambda: api.http.get(old).status_code == 410)

    assert "Pay this?" not in api.http.get(old).text
    assert api.http.post(old, data={"choice": "paid"}).status_code == 410
    assert api.http.get(f"{old}/evidence/0").status_code == 403

    answers = [api.http.post(old, data={"renew": "yes"}) for _ in range(3)]
    assert api.http.post(mailbox.link(ANN, 2), data={"choice": "paid"}).status_code == 200
    assert not any("/decide/" in answer.text for answer in answers)
    assert api.rested(id)["state"] == "paid"
    assert [n["about"] for n in api.list("/notices") if n["to"] == ANN].count("asked") == 2


@on_both_databases
def test_a_forwarded_link_is_useless_where_sign_in_is_required(api, mailbox, idp):
    api.publish(with_evidence(mailbox, sign_in="required"))
    id = api.start(variables={"text": "The claim."})
    link = mailbox.link(ANN)

    with new_client() as nobody, new_client() as bob, new_client() as unverified:
        idp.sign_in(bob, f"{link}/sign-in", BOB)
        idp.sign_in(unverified, f"{link}/sign-in", ANN, email_verified=False)
        theirs = form_of(bob.get(mailbox.link(BOB)))
        for http in (nobody, bob, unverified):
            assert "Pay this?" not in http.get(link).text
            assert http.get(f"{link}/evidence/0").status_code == 403
            assert http.post(link, data={"choice": "paid"} | theirs).status_code == 403

    assert api.decision(id)["votes"] == []


@on_sqlite
def test_the_approver_signs_in_and_decides_with_the_forms_own_token(api, mailbox, idp):
    api.publish(with_evidence(mailbox, sign_in="required"))
    id = api.start(variables={"text": "The claim."})
    link = mailbox.link(ANN)

    with new_client() as ann:
        page = idp.sign_in(ann, f"{link}/sign-in", "Ann@Example.com")
        assert ann.get(f"{link}/evidence/0").text == "The claim."
        forged = ann.post(link, data={"choice": "declined"})
        sound = ann.post(link, data={"choice": "paid"} | form_of(page))

    assert (forged.status_code, sound.status_code) == (403, 200)
    [cast] = api.rested(id)["variables"]["last_decision"]["votes"]
    assert (cast["by"], cast["signed_in"]) == (ANN, True)
    assert link.rpartition("/")[2] not in str(idp.requests) + api.server.output


@on_sqlite
def test_a_key_is_proof_enough_where_sign_in_is_required(api, mailbox):
    api.publish(asking({"mail": mailbox.channel}, sign_in="required"))

    assert vote(api.as_role("viewer", ANN), api.run()["id"], "paid").status_code == 200


@on_sqlite
def test_guessing_links_is_slowed_and_a_real_one_still_opens(api, mailbox):
    api.publish(asking({"mail": mailbox.channel}))
    api.start()
    link, guesser = mailbox.link(ANN), {"x-forwarded-for": "192.0.2.61"}

    guesses = [api.http.get(f"{link}{n}", headers=guesser) for n in range(101)]

    assert (guesses[0].status_code, guesses[-1].status_code) == (404, 429)
    assert int(guesses[-1].headers["retry-after"]) > 0
    assert api.http.get(link, headers=guesser).status_code == 200


@on_sqlite
def test_two_people_sign_in_and_approve_in_a_browser(api, mailbox, idp):
    api.publish(with_evidence(mailbox, sign_in="required", quorum=2))
    id = api.start(variables={"text": HOSTILE})

    with chromium() as browser:
        for person, width, said in ((ANN, 360, "recorded: 1 of 2"), (BOB, 1280, "Decided by")):
            page = browser.new_page(viewport={"width": width, "height": 740})
            page.goto(mailbox.link(person))
            page.get_by_role("link", name="Sign in").click()
            idp.sign_in_on(page, person)

            assert (page.locator("pre").inner_text(), page.title()) == (HOSTILE, "Ask")
            assert page.locator("main").bounding_box()["width"] <= width
            page.get_by_role("button", name="Approve").click()
            assert said in page.get_by_role("status").inner_text()

    assert api.rested(id)["state"] == "paid"
    assert "/decide/" not in str(idp.requests)
