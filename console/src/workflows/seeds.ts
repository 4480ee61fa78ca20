/** What a new workflow begins as: nothing, a template, or an imported file. */

import { type Api, body } from "../api/client";
import type { Draft } from "../draft/hooks";
import { textAt } from "../yaml/paths";
import { read } from "../yaml/rewrite";

const MAX_BYTES = 1_000_000;

/** By its path within the workflow's folder. */
export type Files = Record<string, { text: string } | { content: string }>;

export interface Seed {
  id: string;
  title: string;
  description?: string | null;
  files(api: Api): Promise<Files>;
}

export const BLANK: Seed = {
  id: "blank",
  title: "Blank",
  description: "One start state.",
  files: async () => ({
    "workflow.yaml": { text: "states:\n  start:\n    triggers:\n      manual:\n" },
  }),
};

const BUNDLED = import.meta.glob<string>("../templates/**", {
  query: "?raw",
  import: "default",
  eager: true,
});

function builtIn(): Seed[] {
  const byTemplate = Map.groupBy(Object.keys(BUNDLED), (path) => path.split("/")[2] as string);
  return [...byTemplate].map(([id, paths]) => {
    const definition = read(BUNDLED[`../templates/${id}/workflow.yaml`] ?? "");
    const files = paths.map((path) => [
      path.split("/").slice(3).join("/"),
      { text: BUNDLED[path] },
    ]);
    return {
      id: `built-in/${id}`,
      title: textAt(definition, ["title"]),
      description: textAt(definition, ["metadata", "description"]),
      files: async () => Object.fromEntries(files),
    };
  });
}

export function templatesOf(draft: Draft): Seed[] {
  const own = draft.inventory.templates.map(({ folder, title, description }): Seed => {
    const path = Object.keys(draft.files).filter((each) => each.startsWith(`${folder}/`));
    return {
      id: folder,
      title,
      description: description ?? folder,
      async files(api) {
        const { items } = await body(api.GET("/draft/files", { params: { query: { path } } }));
        return Object.fromEntries(
          items.map(({ path, text, content }) => [
            path.slice(folder.length + 1),
            text === null ? { content: content ?? "" } : { text },
          ]),
        );
      },
    };
  });
  return [BLANK, ...own, ...builtIn()];
}

export async function seedFrom(file: File): Promise<Seed> {
  if (!/\.ya?ml$/i.test(file.name)) throw new Error(`${file.name} is not a .yaml or .yml file`);
  if (file.size > MAX_BYTES) throw new Error(`${file.name} is larger than 1 MB`);
  const bytes = new Uint8Array(await file.arrayBuffer());
  // The server decodes it, as it does any other file.
  const content = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  const stem = file.name.replace(/\.ya?ml$/i, "");
  return {
    id: stem,
    title: textAt(read(await file.text()), ["title"]) || stem,
    files: async () => ({ "workflow.yaml": { content } }),
  };
}
