import { diffLines } from "diff";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { at, drop, type Keys, put } from "./paths";
import { isMapping, type Json, type Mapping } from "./render";
import { CannotRewrite, read, renameKey, rewrite } from "./rewrite";

const FILE = `# Owned by finance.
title:   'Refunds'   # As people see it.
x-unknown: {kept: [1, 2.50, 0x10]}

states:
  # The first.
  check:
    type: code
    triggers:
      manual:   # By hand.
    transitions:
    - {to: ask, description: "Large, so ask."}
    -   to: pay   # Small.
        description: >-
          It is small
          enough.

  ask:
    approvers: [ a@example.com,
                 b@example.com ]
    instructions: |
      Pay?

      # Not a comment.
    # Still the state's.
    metadata: {}

  pay:
# The end.
`;

function changedLines(after: string, before = FILE): string[] {
  return diffLines(before, after).flatMap(({ added, removed, value }) =>
    added || removed
      ? value
          .replace(/\n$/, "")
          .split("\n")
          .map((line) => (added ? "+" : "-") + line)
      : [],
  );
}

function putting(keys: Keys, value: Json, text = FILE): string[] {
  return changedLines(
    rewrite(text, (root) => put(root, keys, value)),
    text,
  );
}

describe("changing one field changes only its lines", () => {
  test("a scalar keeps its comment", () => {
    expect(putting(["title"], "Returns")).toEqual([
      "-title:   'Refunds'   # As people see it.",
      "+title: Returns   # As people see it.",
    ]);
  });

  test("within a flow mapping", () => {
    expect(putting(["states", "check", "transitions", 0, "type"], "approve")).toEqual([
      '-    - {to: ask, description: "Large, so ask."}',
      '+    - {to: ask, type: approve, description: "Large, so ask."}',
    ]);
  });

  test("folded text keeps its style, its indentation and its other lines", () => {
    const text = "a: >-\n      One two\n      three four\n      five.\nb: 1\n";
    expect(putting(["a"], "One two three or four five.\nSix.", text)).toEqual([
      "-      three four",
      "+      three or four",
      "+",
      "+      Six.",
    ]);
  });

  test("the comment beside a removed value stays", () => {
    expect(changedLines(rewrite(FILE, (root) => drop(root, ["title"])))).toEqual([
      "-title:   'Refunds'   # As people see it.",
      "+# As people see it.",
    ]);
  });

  test("a new key takes its usual place", () => {
    const text = rewrite(FILE, (root) => put(root, ["states", "check", "title"], "Check: twice"));
    expect(text).toContain('    type: code\n    title: "Check: twice"\n    triggers:');
  });

  test("an empty value becomes a mapping", () => {
    const keys = ["states", "check", "triggers", "manual", "requires"];
    expect(putting(keys, ["order"])).toEqual(["+        requires: [order]"]);
  });

  test("a new state is spaced as the others are", () => {
    expect(putting(["states", "end"], { metadata: { position: { x: 0, y: 16 } } })).toEqual([
      "+",
      "+  end:",
      "+    metadata:",
      "+      position: {x: 0, y: 16}",
    ]);
  });

  test("a removed item leaves its neighbours alone", () => {
    const text = rewrite(FILE, (root) => drop(root, ["states", "check", "transitions", 0]));
    expect(changedLines(text)).toEqual(['-    - {to: ask, description: "Large, so ask."}']);
  });

  test("a renamed key keeps its place and its comments", () => {
    expect(changedLines(renameKey(FILE, ["states"], "check", "verify"))).toEqual([
      "-  check:",
      "+  verify:",
    ]);
  });

  test("a file of comments alone gets its first key", () => {
    expect(putting(["spend", "pay", "day"], 5, "# Nothing yet.\n")).toEqual([
      "+spend:",
      "+  pay: {day: 5}",
    ]);
  });
});

describe("anchors", () => {
  const shared = "a: &base\n  x: 1\n  y: 2\nb: *base\nc:\n  <<: *base\n  z: 3\n";

  test("an alias is written out where it is changed", () => {
    expect(putting(["b", "x"], 5, shared)).toEqual(["-b: *base", "+b: {x: 5, y: 2}"]);
  });

  test("a merged key is overridden", () => {
    expect(putting(["c", "x"], 5, shared)).toEqual(["+  x: 5"]);
  });

  test("an edit that would reach other places is refused", () => {
    expect(() => putting(["a", "x"], 5, shared)).toThrow(CannotRewrite);
  });
});

test.each(["no", "1_000", "0o7", "2027-01-05", "12:30", "1e3", "~", "a #b", "- a", "\u2028"])(
  "%s is quoted, since some parser would not take it for text",
  (text) => expect(rewrite("", (root) => put(root, ["key"], text))).toMatch(/^key: ".+"\n$/),
);

describe("any change", () => {
  const awkward = fc.constantFrom(..." \n\t#:-'\"{}[],&*!|>%@`é😀\u0085\u2028\\", "word ", "\n  ");
  const text = fc.oneof(fc.string({ unit: awkward, maxLength: 60 }), fc.lorem({ maxCount: 40 }));
  const key = fc.oneof(
    fc.constantFrom("title", "to", "1", "__proto__"),
    fc.stringMatching(/^\w.{0,5}$/),
  );
  const { json } = fc.letrec<{ json: Json }>((tie) => ({
    json: fc.oneof(
      { maxDepth: 2 },
      fc.oneof(text, fc.integer(), fc.boolean(), fc.constant(null)),
      fc.array(tie("json"), { maxLength: 3 }),
      fc.array(fc.tuple(key, tie("json")), { maxLength: 3 }).map(Object.fromEntries),
    ),
  }));
  const change = fc.record({ place: fc.nat(), how: fc.nat(2), key, value: json });

  function places(value: unknown, keys: Keys = []): Keys[] {
    if (typeof value !== "object" || value === null) return [];
    return Object.entries(value).flatMap(([name, inner]) => [
      [...keys, name],
      ...places(inner, [...keys, name]),
    ]);
  }

  test("reads back as it was meant, and leaves the other top-level keys' text alone", () => {
    const property = fc.property(fc.array(change, { minLength: 1, maxLength: 5 }), (changes) => {
      let file = FILE;
      for (const { place, how, key, value } of changes) {
        const all = places(at(read(file), ["states"]), ["states"]);
        const keys = all[place % all.length] as Keys;
        const edit = (root: Mapping) => {
          const there = at(root, keys);
          if (how === 0) drop(root, keys);
          else if (how === 1 && Array.isArray(there)) there.splice(place % 3, 0, value);
          else put(root, how === 1 && isMapping(there) ? [...keys, key] : keys, value);
        };
        if (all.length === 0) break;
        const wanted = structuredClone(read(file) as Mapping);
        edit(wanted);
        file = rewrite(file, edit);
        expect(read(file)).toEqual(wanted);
        expect(file.startsWith(FILE.slice(0, FILE.indexOf("states:")))).toBe(true);
        expect(file.endsWith("\n# The end.\n")).toBe(true);
      }
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });
});
