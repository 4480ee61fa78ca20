import {
  Bell,
  Bot,
  CircleCheck,
  CircleX,
  Clock,
  Code,
  CreditCard,
  Database,
  FileText,
  Flag,
  type LucideIcon,
  Mail,
  MessageSquare,
  Scale,
  Search,
  ShieldCheck,
  User,
} from "lucide-react";
import type { Outline } from "./geometry";

export const KINDS = {
  agent: { name: "Agent", icon: "bot", color: "violet" },
  human: { name: "Human", icon: "user", color: "amber" },
  code: { name: "Code", icon: "code", color: "blue" },
  grader: { name: "Grader", icon: "scale", color: "teal" },
};

export const COLORS = ["grey", "blue", "teal", "green", "amber", "red", "pink", "violet"];

export const ICONS = new Map<string, LucideIcon>([
  ["bot", Bot],
  ["user", User],
  ["code", Code],
  ["scale", Scale],
  ["search", Search],
  ["mail", Mail],
  ["message", MessageSquare],
  ["document", FileText],
  ["database", Database],
  ["payment", CreditCard],
  ["shield", ShieldCheck],
  ["clock", Clock],
  ["bell", Bell],
  ["flag", Flag],
  ["check", CircleCheck],
  ["cross", CircleX],
]);

/** A name that is not known here may be another editor's, and gives the kind's own look. */
export function looksOf({ type, metadata }: Outline): { Icon: LucideIcon; color: string } {
  return {
    Icon: ICONS.get(String(metadata.icon)) ?? ICONS.get(KINDS[type].icon) ?? Bot,
    color: COLORS.find((color) => color === metadata.color) ?? KINDS[type].color,
  };
}
