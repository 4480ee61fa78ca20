import { createContext, use } from "react";
import type { Schemas } from "../api/client";
import type { Draft, Fault } from "../draft/hooks";
import type { Outline } from "../graph/geometry";
import type { Keys } from "../yaml/paths";
import type { Mapping } from "../yaml/render";
import type { Change } from "./change";

export interface Editor {
  slug: string;
  file: string;
  draft: Draft;
  /** The files as they are on screen, to read from. */
  files: Change;
  workflow: Mapping;
  states: Outline[];
  /** Undefined until the server has listed them. */
  tools?: Schemas["ToolPage"];
  /** Returns undefined, having said why, if the edit cannot be made. */
  apply<T>(edit: (change: Change) => T, group?: string): T | undefined;
  /** Those at or below `keys`, in the workflow's file unless another is named. */
  faults(keys: Keys, file?: string): Fault[];
}

export const EditorContext = createContext<Editor | null>(null);

export function useEditor(): Editor {
  const editor = use(EditorContext);
  if (!editor) throw new Error("no workflow is open");
  return editor;
}

/** New states, as `<workflow>/<state>`, whose identifiers follow their titles until one is set. */
export const unnamed = new Set<string>();
