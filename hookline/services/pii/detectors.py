"""Where a text holds personal values. A pattern proposes, and a validator decides."""

import importlib
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from hookline.definitions.reading.problems import suggest

Detector = Callable[[str], Iterable[tuple[int, int]]]

NAMED = ("email", "phone", "card", "iban", "ssn", "full_name")
PRESIDIO_PART = 100_000

_EMAIL = re.compile(r"(?<![\w.+%-])\w[\w.+%'-]{0,63}(?:@|%40)(?:[\w-]{1,63}\.){1,8}[^\W\d_]{2,63}")
_GROUP = re.compile(r"[A-Za-z0-9]+")
_JOINERS = " -./\xa0"
_LONGEST = 45
_CARD = re.compile(r"[2-6](?:\d{12,18}|\d{3}([ \xa0-])\d{4,6}(?:\1\d{1,5}){1,3})")
_IBAN = re.compile(r"[A-Za-z]{2}\d\d[A-Za-z0-9 \xa0-]{11,}")
# Nine bare digits are more often an order's number.
_SSN = re.compile(r"\d{3}([ -])\d\d\1\d{4}")
# Some have so weak a checksum that a date, or the end of a longer number, would often pass.
_ANY_ID = re.compile(r"(?<!\d[ .-])(?!\d{4}-\d\d-\d\d)(?=(?:\D*\d){4})[A-Z0-9 ./-]{6,}")


def detector(name: str, regions: list[str], language_model: str) -> Detector:
    """Raises ValueError for a name that is not known, or a detector that cannot be loaded."""
    match name:
        case "email":
            return lambda text: (m.span() for m in _EMAIL.finditer(text))
        case "phone":
            return _phones(regions)
        case "card":
            return partial(_numbers, _CARD, _validator("luhn", compact=True))
        case "iban":
            return partial(_numbers, _IBAN, _validator("iban"))
        case "ssn":
            return partial(_numbers, _SSN, _validator("us.ssn", compact=True))
        case "full_name":
            return _names(language_model)
    if not re.fullmatch(r"[a-z]{2}_?\.[a-z0-9_]+", name):
        raise ValueError(f"there is no such detector. {suggest(name, [*NAMED, 'gb.nhs'])}")
    return partial(_numbers, _ANY_ID, _validator(name))


def _validator(module: str, *, compact: bool = False) -> Callable[[str], bool]:
    try:
        is_valid: Callable[[str], bool] = importlib.import_module(f"stdnum.{module}").is_valid
    except (ImportError, AttributeError):
        raise ValueError(f"python-stdnum has no number {module}") from None
    return (lambda text: is_valid(re.sub(r"\D", "", text))) if compact else is_valid


def _numbers(
    shape: re.Pattern[str], is_valid: Callable[[str], bool], text: str
) -> Iterator[tuple[int, int]]:
    """Of the runs of groups that begin at one place, the longest that is valid."""
    groups, taken = [found.span() for found in _GROUP.finditer(text)], 0
    for first, (start, _) in enumerate(groups):
        if start < taken or not shape.match(text, start, start + _LONGEST):
            continue
        ends: list[int] = []
        for begin, end in groups[first : first + _LONGEST // 2]:
            is_joined = not ends or (begin == ends[-1] + 1 and text[ends[-1]] in _JOINERS)
            if end - start > _LONGEST or not is_joined:
                break
            ends.append(end)
        for end in reversed(ends):
            if shape.fullmatch(text, start, end) and is_valid(text[start:end]):
                yield start, (taken := end)
                break


def _phones(regions: list[str]) -> Detector:
    import phonenumbers

    for region in set(regions) - phonenumbers.SUPPORTED_REGIONS:
        raise ValueError(f"`phone_regions` has {region!r}, which is no country code like US or DE")

    def find(text: str) -> Iterator[tuple[int, int]]:
        # A plus sign says that it is a phone number, even one that no operator has given out.
        ways = [(None, phonenumbers.Leniency.POSSIBLE)] if "+" in text else []
        for region, leniency in (*ways, *((each, phonenumbers.Leniency.VALID) for each in regions)):
            matcher = phonenumbers.PhoneNumberMatcher(text, region, leniency, max_tries=len(text))
            yield from ((found.start, found.end) for found in matcher)

    return find


def _names(language_model: str) -> Detector:
    try:
        import spacy
        from presidio_analyzer import AnalyzerEngine
        from presidio_analyzer.nlp_engine import SpacyNlpEngine
    except ImportError:
        advice = "Install Hookline's extra `names`, or name the `fields` that hold names."
        raise ValueError(f"this needs Presidio. {advice}") from None
    try:
        loaded = spacy.load(language_model)
    except OSError:
        raise ValueError(f"spaCy has no model {language_model}. Install it.") from None
    # Handed over ready, since Presidio would download a model that it misses.
    engine = SpacyNlpEngine(models=[{"lang_code": loaded.lang, "model_name": language_model}])
    engine.nlp = {loaded.lang: loaded}
    analyzer = AnalyzerEngine(nlp_engine=engine, supported_languages=[loaded.lang])

    def find(text: str) -> Iterator[tuple[int, int]]:
        for at in range(0, len(text), PRESIDIO_PART):
            part = text[at : at + PRESIDIO_PART + 200]
            found = analyzer.analyze(part, loaded.lang, entities=["PERSON"])
            yield from ((at + each.start, at + each.end) for each in found)

    return find
