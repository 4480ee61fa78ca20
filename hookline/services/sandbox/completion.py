"""Makes a function's body return what it would be worth as a script: its last expression.

The engine gives that value only to `eval`, which cannot `await`. So each place where a statement
might begin is guessed from the text, and the parser says which guesses are right.
"""

import re

from hookline.services.sandbox.syntax import Parser

_BOUNDARY = re.compile(r"(?:\A|[;{}):\n]|\*/|\b(?:else|do)\b)\s*")
_PASSED_OVER = re.compile(
    r"\Z|[;})\],:?=*&|]|/[/*]|\.\D|(const|let|var|class|(async\s+)?function)(?![\w$])"
)
_COMPOUND = re.compile(r"\{|(if|try|switch|for|while|do|with)(?![\w$])|[\w$]+\s*:")
_MAY_CONTINUE = re.compile(r"[(\[`/]|\+(?!\+)|-(?!-)")
_CONDITION = re.compile(r"if\s*\(")
_FINALLY = re.compile(r"\bfinally\s*\{")
_KEEP = " $value = "


def returning_last(code: str, parser: Parser) -> str:
    start = _last_statement(code, parser)
    if start is None:
        return code
    before, last = code[:start], code[start:]
    if _COMPOUND.match(last):
        last = _keeping_values(last, parser)
    elif parser.accepts(f"if (0) return {last}\nelse;"):
        return f"{before};return {last}"
    elif parser.accepts(_KEEP + last):  # Declarations follow it.
        last = _KEEP + last
    return f"{before};let $value; {last}\n;return $value"


def _starts(code: str) -> list[int]:
    ends = (boundary.end() for boundary in _BOUNDARY.finditer(code))
    return [end for end in ends if not _PASSED_OVER.match(code, end)]


def _last_statement(code: str, parser: Parser) -> int | None:
    """Where the last statement begins that is at the top level and declares nothing."""
    for start in reversed(_starts(code)):
        before, rest = code[:start], code[start:]
        # The rest first: inside a block, that fails as soon as the block ends.
        if not (parser.accepts(rest) and parser.is_whole(before)):
            continue
        if not (_MAY_CONTINUE.match(rest) and parser.accepts(f"{before}*0")):
            return start
    return None


def _keeping_values(code: str, parser: Parser) -> str:
    """`code`, with each expression statement outside a function assigning to `$value`."""

    def takes(place: int, text: str) -> bool:
        return parser.accepts(f"$top: {{ {code[:place]} {text} {code[place:]}\n}}")

    # Only a statement outside every function can break to the label.
    statement = "if (0) break $top; else"
    additions = []
    for start in _starts(code):
        if condition := _CONDITION.match(code, start):
            if takes(start, statement) and not takes(start, "@"):
                additions.append((condition.end(), "$value = void 0, "))
        elif _COMPOUND.match(code, start) or not takes(start, statement + _KEEP):
            continue
        elif not (takes(start, "@") or (_MAY_CONTINUE.match(code, start) and takes(start, "*0;"))):
            additions.append((start, _KEEP))
    # What a `finally` block is worth does not count.
    ends = (block.end() for block in _FINALLY.finditer(code))
    additions += [(end, ";let $value;") for end in ends if takes(end, ";") and not takes(end, "@")]
    # From the end, so that places hold. Of two at one place, the later ends up in front.
    for place, text in sorted(additions, key=lambda addition: -addition[0]):
        code = code[:place] + text + code[place:]
    return code
