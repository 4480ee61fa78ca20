import type { Schemas } from "../api/client";
import { useAction } from "../api/hooks";
import { useEnvironment } from "../app/environment";
import type { Draft } from "../draft/hooks";
import { Change, concerns } from "../editor/change";
import { removeRoutes } from "../editor/routes";
import { Dialog } from "../ui/Dialog";
import { drop, mappingAt } from "../yaml/paths";

export function DeleteWorkflow(props: {
  draft: Draft;
  workflow: Schemas["DraftWorkflow"];
  onClose(): void;
}) {
  const { draft, workflow, onClose } = props;
  const { name, file } = workflow;
  const store = useEnvironment().draft;
  const remove = useAction(
    async () => {
      const change = new Change(store, name, file);
      const all = Object.keys(draft.files);
      const own = all.filter((path) => path.startsWith(change.folder));
      await store.open([...own, ...all.filter((path) => concerns(name, path))], draft.files);
      store.enter("");
      removeRoutes(change);
      change.follow(change.config, (root) => {
        for (const part of ["approvals", "spend", "scripts"]) {
          for (const key of Object.keys(mappingAt(root, [part]))) {
            const isOwn = part === "approvals" ? key.startsWith(`${name}/`) : key === name;
            if (isOwn) drop(root, [part, key], 0);
          }
        }
      });
      store.edit({ ...change.texts, ...Object.fromEntries(own.map((path) => [path, null])) });
      await store.flush();
    },
    { showsError: true, done: onClose },
  );
  return (
    <Dialog
      title={`Delete ${name}?`}
      verb="Delete"
      isDangerous
      progress={remove}
      onSubmit={remove.mutate}
      onClose={onClose}
    >
      <p>
        Its files, the routes to it and its settings in hookline.yaml go from the draft. So does a
        deployment that has no other route.
      </p>
      <p>It is served until you publish. Until then, discarding brings back what was published.</p>
    </Dialog>
  );
}
