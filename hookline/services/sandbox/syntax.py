"""Questions about a script's text, which the engine answers by compiling variants of it."""

import json
import re
import time

import quickjs

# Whatever the function does not declare is looked up in `outside`.
_DECLARED = """(words, make) => {
  const missed = new Set();
  const outside = new Proxy({}, {
    has: (_, name) => name !== "eval",
    set: (_, name) => missed.add(name),
  });
  let peek;
  make(outside)((given) => peek = given);
  return JSON.parse(words).filter((word) => {
    try { peek(`${word} = 0`) } catch (error) { if (error instanceof SyntaxError) return false }
    return !missed.has(word);
  }).join(" ");
}"""


def limit_time(context: quickjs.Context, seconds: float) -> None:
    # The engine rounds its clock down, and must not stop a script just ahead of our deadline.
    context.set_time_limit(max(seconds, 0) + 0.001)


class Overrun(Exception):
    pass


def function_of(body: str, parameters: str) -> str:
    """No `}` in `body` can close both this and the declaration that `Parser.fault` tries."""
    return f"({{ async script({parameters}) {{ {body}\n}} }}).script"


class Parser:
    """Reads code as the body of an async function, and runs none of it."""

    def __init__(self, deadline: float, *, strict: bool) -> None:
        self._context = quickjs.Context()
        self._deadline = deadline
        self.strict = strict

    @property
    def directive(self) -> str:
        return '"use strict"; ' if self.strict else ""

    def fault(self, code: str) -> str | None:
        if time.process_time() >= self._deadline:
            raise Overrun
        try:
            self._context.eval(f"throw 'parsed'; async function $f() {{ {self.directive}{code}\n}}")
        except quickjs.JSException as error:
            return None if str(error).startswith("parsed") else str(error)
        raise AssertionError("code that was only to be parsed was run")

    def accepts(self, code: str) -> bool:
        return self.fault(code) is None

    def is_whole(self, code: str) -> bool:
        """Whether `code` ends outside every statement, string and comment."""
        return self.accepts(code) and not self.accepts(f"{code}@")

    def declared(self, code: str) -> list[str]:
        """The names that `code`, which must be accepted, declares at its top level."""
        found = dict.fromkeys(re.findall(r"(?:[^\W\d]|\$)[\w$]*", code))
        words = [word for word in found if word not in ("arguments", "eval")]
        body = f"{self.directive}return $give(($code) => eval($code)); {code}"
        limit_time(self._context, self._deadline - time.process_time())
        make = self._context.eval(
            f"($all) => {{ with ($all) return {function_of(body, '$give')} }}"
        )
        return str(self._context.eval(_DECLARED)(json.dumps(words), make)).split()
