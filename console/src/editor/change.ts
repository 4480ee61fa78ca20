import type { Texts } from "../draft/store";
import type { Mapping } from "../yaml/render";
import { read, rewrite } from "../yaml/rewrite";

export interface Source {
  text(path: string): string | null | undefined;
  paths(): string[];
}

const CONFIGS = ["hookline.yaml", "hookline.yml"];
const DEPLOYMENT = /^deployments\/[^/]+\.ya?ml$/;

/** Whether editing the workflow `slug` may have to read or change this file. */
export function concerns(slug: string, path: string): boolean {
  const isOwn =
    path.startsWith(`workflows/${slug}/`) && /(\.m?js|\.test\.ya?ml|\/workflow\.\w+)$/.test(path);
  return isOwn || CONFIGS.includes(path) || DEPLOYMENT.test(path);
}

/** One edit of a workflow, which may reach into other files. It is made, and undone, whole. */
export class Change {
  readonly texts: Texts = {};
  /** What it has done beyond what was asked, to tell the author. */
  readonly notes: string[] = [];
  readonly folder: string;

  constructor(
    private readonly source: Source,
    readonly slug: string,
    readonly file: string,
  ) {
    this.folder = `workflows/${slug}/`;
  }

  get config(): string {
    return CONFIGS.find((path) => this.text(path) !== null) ?? "hookline.yaml";
  }

  get deployments(): string[] {
    return this.paths().filter((path) => DEPLOYMENT.test(path));
  }

  get workflow(): Mapping {
    return this.read(this.file);
  }

  paths(): string[] {
    const all = new Set([...this.source.paths(), ...Object.keys(this.texts)]);
    return [...all].filter((path) => this.text(path) !== null).sort();
  }

  text(path: string): string | null {
    return (path in this.texts ? this.texts[path] : this.source.text(path)) ?? null;
  }

  read(path: string): Mapping {
    return read(this.text(path) ?? "") ?? {};
  }

  /** Makes the file if it has to. */
  edit(path: string, change: (root: Mapping) => void): void {
    const before = this.text(path) ?? "";
    const after = rewrite(before, change);
    if (after !== before) this.texts[path] = after;
  }

  /** For what follows from an edit. A file that cannot be read has a problem of its own. */
  follow(path: string, change: (root: Mapping) => void): void {
    if (read(this.text(path) ?? "")) this.edit(path, change);
  }
}
