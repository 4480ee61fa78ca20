/** The draft's files as this browser has them: edited at once, saved a moment later. */

import { type Api, ApiError, body, type Schemas } from "../api/client";

const PAUSE = 700;
const INTERVAL = 5000;
const UNDO_STEPS = 200;
const PATHS_AT_ONCE = 40;

/** By path. Null is a file that does not exist. */
export type Texts = Record<string, string | null>;

interface File {
  text: string | null;
  saved: string | null;
  digest: string | null;
  isBinary?: boolean;
}

interface Step {
  before: Texts;
  after: Texts;
  group?: string;
  at: number;
}

export type SaveState = "saved" | "dirty" | "saving" | "failed";

export class DraftStore {
  failure: ApiError | null = null;
  /** Rises with every change, for `useSyncExternalStore`. */
  revision = 0;

  private files = new Map<string, File>();
  private past: Step[] = [];
  private future: Step[] = [];
  private listeners = new Set<() => void>();
  private saving: Promise<void> | null = null;
  private timer?: number;
  private dirtySince?: number;
  private fieldsInUse = 0;
  private place = "";

  constructor(
    public api: Api,
    private readonly onSaved: () => void,
  ) {}

  subscribe = (listener: () => void) => {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  };

  get isDirty(): boolean {
    return this.unsaved().length > 0;
  }

  get state(): SaveState {
    if (this.saving) return "saving";
    if (!this.isDirty) return this.fieldsInUse ? "dirty" : "saved";
    return this.failure ? "failed" : "dirty";
  }

  get canUndo(): boolean {
    return this.past.length > 0;
  }

  get canRedo(): boolean {
    return this.future.length > 0;
  }

  /** Undefined until the file has been opened. */
  text(path: string): string | null | undefined {
    return this.files.get(path)?.text;
  }

  isBinary(path: string): boolean {
    return Boolean(this.files.get(path)?.isBinary);
  }

  /** Of the files that are open. */
  paths(): string[] {
    return [...this.files].filter(([, file]) => file.text !== null).map(([path]) => path);
  }

  /** Opens `paths`, and reads again what others have changed, unless it has edits of our own. */
  async open(paths: string[], digests: Record<string, string>): Promise<void> {
    const stale = [...new Set([...paths, ...this.files.keys()])].filter((path) => {
      const file = this.files.get(path);
      return !file || (file.text === file.saved && file.digest !== (digests[path] ?? null));
    });
    const known = new Map(stale.map((path) => [path, this.files.get(path)]));
    for (const [path, theirs] of await this.fetch(stale)) {
      const ours = this.files.get(path);
      if (ours !== known.get(path) || ours?.digest === theirs.digest) continue;
      this.files.set(path, theirs);
      // Undoing across it would take their change back unseen.
      if (ours && [...this.past, ...this.future].some((step) => path in step.after)) this.forget();
    }
    if (stale.length) this.changed();
  }

  /** Edits of one `group` that follow each other closely are undone together. */
  edit(after: Texts, group?: string): void {
    const before = Object.fromEntries(Object.keys(after).map((p) => [p, this.text(p) ?? null]));
    if (Object.keys(after).every((path) => after[path] === before[path])) return;
    const [last, at] = [this.past.at(-1), Date.now()];
    if (group && last?.group === group && at - last.at < 2 * PAUSE && !this.canRedo) {
      this.past.splice(-1, 1, {
        before: { ...before, ...last.before },
        after: { ...last.after, ...after },
        group,
        at,
      });
    } else {
      this.past = [...this.past.slice(1 - UNDO_STEPS), { before, after, group, at }];
    }
    this.future = [];
    this.apply(after);
  }

  undo = (): void => {
    const step = this.past.pop();
    if (!step) return;
    this.future.push(step);
    this.apply(step.before);
  };

  redo = (): void => {
    const step = this.future.pop();
    if (!step) return;
    this.past.push(step);
    this.apply(step.after);
  };

  /** Undo must not reach what was edited in another place, and is out of sight. */
  enter(place: string): void {
    if (place !== this.place) this.forget();
    this.place = place;
  }

  private forget(): void {
    [this.past, this.future] = [[], []];
    this.changed();
  }

  /** Resolves once nothing is unsaved, or saving has failed. */
  save = async (): Promise<void> => {
    clearTimeout(this.timer);
    this.dirtySince = undefined;
    while (this.saving) await this.saving;
    if (!this.isDirty) return;
    this.saving = this.send().finally(() => {
      this.saving = null;
      this.changed();
    });
    this.changed();
    await this.saving;
  };

  /** For what must act on all that is on screen. */
  async flush(): Promise<void> {
    await this.save();
    if (this.isDirty && this.failure) throw this.failure;
  }

  /** The files over which a save was refused, as the server has them now. */
  theirs(): Promise<Map<string, File>> {
    return this.fetch(this.failure?.problem.paths ?? []);
  }

  /** One side gives way. A change that is newer still is refused again. */
  async resolve(theirs: Map<string, File>, keep: "ours" | "theirs"): Promise<void> {
    // An edit that spans files is dropped whole.
    if (keep === "theirs") this.revert();
    for (const [path, file] of theirs) {
      this.files.set(path, keep === "ours" ? { ...file, text: this.text(path) ?? null } : file);
    }
    this.failure = null;
    this.forget();
    await this.save();
  }

  /** Gives up what is not saved. */
  revert(paths?: string[]): void {
    const dropped = this.unsaved().filter(([path]) => paths?.includes(path) ?? true);
    this.edit(Object.fromEntries(dropped.map(([path, file]) => [path, file.saved])));
  }

  /** For text in a field that has not been handed over yet. Call the result once it has. */
  typing = (): (() => void) => {
    this.fieldsInUse += 1;
    this.changed();
    return () => {
      this.fieldsInUse -= 1;
      this.changed();
    };
  };

  private unsaved(): [string, File][] {
    return [...this.files].filter(([, file]) => file.text !== file.saved);
  }

  private apply(texts: Texts): void {
    for (const [path, text] of Object.entries(texts)) {
      this.files.set(path, { saved: null, digest: null, ...this.files.get(path), text });
    }
    if (!this.isDirty) this.failure = null;
    this.dirtySince ??= Date.now();
    clearTimeout(this.timer);
    this.timer = setTimeout(this.save, Math.min(PAUSE, this.dirtySince + INTERVAL - Date.now()));
    this.changed();
  }

  private async send(): Promise<void> {
    let sent = this.unsaved();
    let failure: ApiError | null = null;
    while (sent.length > 0) {
      try {
        await this.post(sent);
        break;
      } catch (error) {
        failure = error instanceof ApiError ? error : new ApiError(0, { detail: `${error}` });
        const { status, problem } = failure;
        if (status === 0 || status >= 500) this.timer = setTimeout(this.save, INTERVAL);
        // A file that does not parse holds up no other.
        if (status !== 422 || !problem.paths) break;
        sent = sent.filter(([path]) => !problem.paths?.includes(path));
      }
    }
    this.failure = failure;
  }

  private async post(sent: [string, File][]): Promise<void> {
    const edits = sent.map(([path, { text, digest: base }]): Schemas["Edit"] =>
      text === null ? { path, base, remove: true } : { path, base, text },
    );
    const { files } = await body(this.api.POST("/draft/files", { body: { edits } }));
    for (const [path, { text: saved }] of sent) {
      this.files.set(path, { text: this.text(path) ?? null, saved, digest: files[path] ?? null });
    }
    this.onSaved();
  }

  private async fetch(paths: string[]): Promise<Map<string, File>> {
    const found = new Map<string, File>();
    for (let start = 0; start < paths.length; start += PATHS_AT_ONCE) {
      const path = paths.slice(start, start + PATHS_AT_ONCE);
      const { items } = await body(this.api.GET("/draft/files", { params: { query: { path } } }));
      for (const each of path) found.set(each, { text: null, saved: null, digest: null });
      for (const { path, text, digest } of items) {
        found.set(path, { text: text ?? "", saved: text ?? "", digest, isBinary: text === null });
      }
    }
    return found;
  }

  private changed(): void {
    this.revision += 1;
    for (const listener of this.listeners) listener();
  }
}
