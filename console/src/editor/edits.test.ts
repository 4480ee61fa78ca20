import { describe, expect, test } from "vitest";
import { arranged, CARD, positions } from "../graph/geometry";
import { Change } from "./change";
import { outlineOf, slugOf } from "./model";
import { renameState } from "./rename";
import { renameInput } from "./routes";
import { addState, connect, removeState, setKind } from "./states";

const FILE = "workflows/flow/workflow.yaml";
const SCRIPT = "workflows/flow/scripts/go.js";
const WORKFLOW = `states:
  ask:
    type: human
    triggers: {manual: {requires: [order]}}
    on_error: pay
    transitions: [{to: pay, type: approve}]
  pay:
`;

function changing(files: Record<string, string> = {}): Change {
  const all: Record<string, string> = { [FILE]: WORKFLOW, ...files };
  return new Change({ text: (path) => all[path], paths: () => Object.keys(all) }, "flow", FILE);
}

describe("a rename, in a script", () => {
  function renamed(source: string) {
    const change = changing({ [SCRIPT]: source });
    renameState(change, "pay", "refund");
    return { text: change.text(SCRIPT), notes: change.notes.join() };
  }

  test.each([
    `advance({ to: "pay" })`,
    `advance({ "to": 'pay' })`,
    "advance({ to: big ? `pay` : other })",
    `advance({ to: chosen ?? "pay" })`,
    `const to = "pay"`,
    `if (state === "pay") {}`,
    `if ("pay" !== variables.last_decision?.choice) {}`,
    `switch (state) { case "pay": }`,
  ])("rewrites %s", (source) => {
    expect(renamed(source)).toEqual({
      text: source.replace("pay", "refund"),
      notes: "Renamed it in scripts/go.js too.",
    });
  });

  test.each([
    `call({ action: "pay" })`,
    `const outcome = state === "x" ? "pay" : ""`,
    `advance({ to: kind === "pay" ? a : b })`,
    `mail({ to: "pay" })`,
    `if (order.state === "pay") {}`,
  ])("leaves %s, and says so", (source) => {
    expect(renamed(source)).toEqual({
      text: source,
      notes: expect.stringContaining("Look at scripts/go.js"),
    });
  });

  test("passes over comments and longer texts", () => {
    const source = `// to: "pay"\nadvance({ to: "payment" })`;
    expect(renamed(source)).toEqual({ text: source, notes: "" });
  });
});

test("a rename leaves what a case sends, and another workflow's settings", () => {
  const path = "workflows/flow/tests/a.test.yaml";
  const change = changing({
    [path]: "steps: [{send: pay}, {decide: {to: pay}}, {reachedState: pay}]",
    "hookline.yml": "approvals:\n  other/ask: {expire: {to: pay}}\n",
  });
  renameState(change, "pay", "refund");
  expect(change.texts).toEqual({
    [FILE]: WORKFLOW.replaceAll("pay", "refund"),
    [path]: "steps: [{send: pay}, {decide: {to: refund}}, {reachedState: refund}]",
  });
});

test("a removed state leaves no reference behind", () => {
  const change = changing({ "hookline.yaml": "approvals:\n  flow/pay: {}\n  default: {}\n" });
  removeState(change, "pay");
  expect(change.text(FILE)).not.toContain("pay");
  expect(change.text("hookline.yaml")).toBe("approvals:\n  default: {}\n");
});

test("a new code state's script advances once the state has a transition", () => {
  const change = changing();
  const id = addState(change, { x: 0, y: 320 });
  setKind(change, id, "code");
  connect(change, id, "pay");
  expect(change.text("workflows/flow/scripts/state.js")).toContain('archmax_advance({ to: "pay"');
});

test("a renamed input keeps the expression that a route maps to it", () => {
  const path = "deployments/in.yaml";
  const change = changing({ [path]: "routes: [{workflow: flow, inputs: {order: body.data.id}}]" });
  renameInput(change, "ask", "manual", "order", "id");
  expect(change.text(path)).toBe("routes: [{workflow: flow, inputs: {id: body.data.id}}]");
  expect(change.text(FILE)).toContain("requires: [id]");
});

test("a state with no position is put where no card is", () => {
  const wanted = arranged(outlineOf({ states: { a: null, b: null } })).get("b") ?? {};
  const places = positions(
    outlineOf({ states: { a: { metadata: { position: wanted } }, b: null } }),
  );
  expect(Math.abs((places.get("a")?.y ?? 0) - (places.get("b")?.y ?? 0))).toBeGreaterThan(
    CARD.height,
  );
});

test.each([
  ["Größe prüfen!", "grosse-prufen"],
  ["  What's next? ", "whats-next"],
  ["日本語", ""],
])("the slug of %s", (title, slug) => expect(slugOf(title)).toBe(slug));
