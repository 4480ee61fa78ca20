from docs.reference.generate import ROOT, generated


def test_the_reference_and_the_schemas_are_what_the_code_gives():
    stale = [path for path, text in generated().items() if (ROOT / path).read_text("utf-8") != text]

    assert stale == [], "run `make reference`"
