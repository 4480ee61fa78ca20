/** How each kind of event reads in a timeline. */

import {
  ArrowRight,
  Bot,
  Braces,
  CircleCheck,
  CircleX,
  Clock,
  CornerUpLeft,
  Dot,
  FileText,
  Globe,
  ListChecks,
  type LucideIcon,
  ShieldCheck,
  SquareTerminal,
  User,
  UserCheck,
  Workflow,
  Wrench,
  Zap,
} from "lucide-react";
import { href } from "../app/route";
import { bytes, dollars, shortId, sum, words } from "../ui/format";
import { at, listAt, mappingAt, textAt } from "../yaml/paths";
import type { SessionEvent } from "./events";

export interface Entry {
  icon: LucideIcon;
  title: string;
  /** What somebody said, shown whole. */
  speech?: string;
  note?: string;
  status?: string;
  link?: { to: string; text: string };
}

export function entryOf(event: SessionEvent): Entry {
  const text = (...keys: string[]) => textAt(event, keys);
  const linked = (page: string, id: string) => ({ to: href(page, id), text: shortId(id) });
  const [reason, status] = [text("reason"), text("status")];
  switch (event.type) {
    case "triggered":
      return {
        icon: Zap,
        title: `${event.resumed ? "Resumed" : "Started"} by ${text("trigger")}`,
        note: `Turn ${text("turn")}, in ${text("state")}`,
        // Calls of the API and of a parent have no page.
        link: text("delivery").startsWith("dlv_")
          ? linked("deliveries", text("delivery"))
          : undefined,
      };
    case "moved":
      return {
        icon: ArrowRight,
        title: `${event.kind === "on_error" ? "Failed over" : "Moved"} to ${text("to")}`,
        note: reason,
      };
    case "user_message":
      return { icon: User, title: "Message", speech: text("text") };
    case "assistant_message": {
      const calls = listAt(event, ["calls"]).map((call) => textAt(call, ["name"]));
      const cost = Number(at(event, ["usage", "cost"]));
      const tokens = sum(["input_tokens", "output_tokens"].map((k) => Number(text("usage", k))));
      return {
        icon: Bot,
        title: calls.length ? `Calls ${calls.join(", ")}` : "Reply",
        speech: text("text"),
        note: tokens ? `${tokens.toLocaleString("en")} tokens, ${dollars(cost)}` : undefined,
      };
    }
    case "tool_result":
      return { icon: Wrench, title: text("name"), status, note: text("text") };
    case "outside_call":
      return { icon: Globe, title: text("call"), status, note: text("text") };
    case "checked":
      return {
        icon: ShieldCheck,
        title: `${words(text("phase"))} hook ${text("hook")}`,
        status: text("verdict"),
        note: reason,
      };
    case "sent_back":
      return { icon: CornerUpLeft, title: "Answer sent back", note: reason };
    case "variables_set":
      return {
        icon: Braces,
        title: `Set ${Object.keys(mappingAt(event, ["variables"])).join(", ")}`,
      };
    case "file_changed":
      return event.size === null
        ? { icon: FileText, title: `Removed ${text("path")}` }
        : { icon: FileText, title: `Wrote ${text("path")}`, note: bytes(Number(event.size)) };
    case "child_started":
      return {
        icon: Workflow,
        title: `Started ${text("workflow")}`,
        link: linked("sessions", text("child")),
      };
    case "child_ended":
      return {
        icon: Workflow,
        title: `${text("workflow")} ended`,
        status,
        link: linked("sessions", text("child")),
      };
    case "step_ended":
      return {
        icon: ListChecks,
        title: `Step ${text("name")}`,
        status,
        note: text("error", "reason") || text("output"),
      };
    case "agent_called":
      return { icon: Bot, title: `Called ${text("label")}`, note: text("phase") };
    case "agent_ended":
      return { icon: Bot, title: `Agent ${text("agent")} ended`, status, note: reason };
    case "console":
      return { icon: SquareTerminal, title: "Log", note: text("text") };
    case "waiting":
      return { icon: Clock, title: "Waiting", note: reason };
    case "decision_opened":
      return {
        icon: UserCheck,
        title: "Asked for a decision",
        note: listAt(event, ["approvers"]).join(", "),
        link: linked("decisions", text("decision")),
      };
    case "decided":
      return {
        icon: UserCheck,
        title: `${event.expired ? "Expired as" : "Decided:"} ${text("choice")}`,
        note: listAt(event, ["votes"])
          .map((vote) =>
            [textAt(vote, ["by"]), textAt(vote, ["comment"])].filter(Boolean).join(": "),
          )
          .join("; "),
      };
    case "finished":
      return {
        icon: status === "completed" ? CircleCheck : CircleX,
        title: `Turn ${text("turn")} ended`,
        status,
        note: text("error", "reason"),
      };
    default:
      return {
        icon: Dot,
        title: words(event.type),
        note: reason || text("text") || text("command"),
      };
  }
}
