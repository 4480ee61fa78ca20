import { useState } from "react";
import { useAction } from "../api/hooks";
import { go, href } from "../app/route";
import type { Draft } from "../draft/hooks";
import { unnamed } from "../editor/context";
import { SLUG, SLUG_ADVICE, slugOf, unused } from "../editor/model";
import { Dialog } from "../ui/Dialog";
import { Field } from "../ui/fields";
import { put } from "../yaml/paths";
import { rewrite } from "../yaml/rewrite";
import { BLANK, type Seed, templatesOf } from "./seeds";

export function NewWorkflow(props: { draft: Draft; imported?: Seed; onClose(): void }) {
  const { draft, imported } = props;
  // As it was when the dialog opened: the new workflow is soon among them.
  const [paths] = useState(Object.keys(draft.files));
  const [templates] = useState(() => templatesOf(draft));
  const [seed, setSeed] = useState(imported ?? BLANK);
  const [typed, setTyped] = useState<{ title?: string; slug?: string; instructions?: string }>({});

  const isTaken = (slug: string) => paths.some((path) => path.startsWith(`workflows/${slug}/`));
  const title = typed.title ?? (seed === BLANK ? "" : seed.title);
  const slug = typed.slug ?? (title && unused(slugOf(title) || "workflow", isTaken));
  const fault =
    slug && (!SLUG.test(slug) ? SLUG_ADVICE : isTaken(slug) && "Another workflow has it.");

  const create = useAction(
    async (api) => {
      const edits = Object.entries(await seed.files(api)).map(([path, file]) => {
        const isDefinition = /^workflow\.ya?ml$/.test(path) && "text" in file;
        const own = isDefinition ? { text: titled(file.text, title, typed.instructions) } : file;
        return { path: `workflows/${slug}/${path}`, base: null, ...own };
      });
      await api.POST("/draft/files", { body: { edits } });
    },
    {
      showsError: true,
      done: () => {
        if (seed === BLANK) unnamed.add(`${slug}/start`);
        go(href("workflows", slug, { state: seed === BLANK ? "start" : null }));
      },
    },
  );

  const bound = (key: keyof typeof typed, value = "") => ({
    value,
    onChange: ({ target }: { target: { value: string } }) =>
      setTyped({ ...typed, [key]: target.value }),
  });
  return (
    <Dialog
      title={imported ? `Import ${imported.title}` : "New workflow"}
      verb={imported ? "Import" : "Create"}
      disabled={Boolean(fault)}
      progress={create}
      onSubmit={create.mutate}
      onClose={props.onClose}
    >
      {!imported && (
        <Field label="Title">
          <input required {...bound("title", title)} />
        </Field>
      )}
      <Field
        label="Slug"
        hint="Routes and the API name it by this, so it stays fixed."
        remarks={fault ? [{ severity: "error", message: fault }] : []}
      >
        <input
          required
          className="mono"
          maxLength={100}
          spellCheck={false}
          {...bound("slug", slug)}
        />
      </Field>
      {!imported && (
        <>
          <Field
            label="Instructions"
            hint="What every agent in it is told. A template brings its own."
          >
            <textarea rows={2} {...bound("instructions", typed.instructions)} />
          </Field>
          <fieldset className="templates">
            <legend>Start from</legend>
            {templates.map((each) => (
              <label key={each.id}>
                <input
                  type="radio"
                  name="template"
                  checked={each === seed}
                  onChange={() => setSeed(each)}
                />
                <b>{each.title}</b>
                <small>{each.description}</small>
              </label>
            ))}
          </fieldset>
        </>
      )}
    </Dialog>
  );
}

function titled(text: string, title: string, instructions = ""): string {
  return rewrite(text, (root) => {
    put(root, ["title"], title.trim());
    if (instructions.trim()) put(root, ["instructions"], instructions.trim());
  });
}
