import { useQuery } from "@tanstack/react-query";
import { Compass, Lock } from "lucide-react";
import { type ComponentType, lazy, Suspense, useEffect, useMemo } from "react";
import { ApiError, clientFor, type Person, whoAmI } from "../api/client";
import { ME, refresh } from "../api/hooks";
import { DraftStore } from "../draft/store";
import { Decisions } from "../operating/Decisions";
import { Deliveries } from "../operating/Deliveries";
import { Deployments } from "../operating/Deployments";
import { Overview } from "../operating/Overview";
import { Boundary } from "../ui/Boundary";
import { Empty, Loading, Trouble } from "../ui/notices";
import { Toasts } from "../ui/toasts";
import { EnvironmentContext, useMay } from "./environment";
import { goIfNowhere, href, useRoute } from "./route";
import { Sidebar } from "./Sidebar";
import { SignIn } from "./SignIn";

const PAGES = new Map<string, ComponentType>([
  ["overview", Overview],
  ["deliveries", Deliveries],
  ["deployments", Deployments],
  ["decisions", Decisions],
  ["sessions", lazy(() => import("../operating/Sessions"))],
]);
const AUTHORS_PAGES = new Map<string, ComponentType>([
  ["workflows", lazy(() => import("../workflows/Workflows"))],
  ["files", lazy(() => import("../draft/Files"))],
  ["changes", lazy(() => import("../draft/Changes"))],
]);

// Kept while another environment is shown, or the person signs in again, with what is unsaved.
const drafts = new Map<string, DraftStore>();
addEventListener("beforeunload", (event) => {
  if (drafts.values().some((draft) => draft.state !== "saved")) event.preventDefault();
});

export function App() {
  const me = useQuery({ queryKey: ME, queryFn: whoAmI });
  if (me.error instanceof ApiError && me.error.status === 401) {
    return <SignIn hasProvider={Boolean(me.error.problem.has_provider)} />;
  }
  if (me.data) return <Console person={me.data} />;
  return me.error ? <Trouble error={me.error} retry={me.refetch} /> : <Loading />;
}

function Console({ person }: { person: Person }) {
  const { environment: name, page } = useRoute();
  const names = Object.keys(person.roles);
  const home = name || (names.includes("default") ? "default" : names[0]);
  useEffect(() => {
    if (home && !page) goIfNowhere(href("overview", "", {}, home));
  }, [home, page]);

  const environment = useMemo(() => {
    const role = Object.hasOwn(person.roles, name) && person.roles[name];
    if (!role || role === "caller") return null;
    const api = clientFor(name, person);
    const draft = drafts.get(name) ?? new DraftStore(api, () => refresh(name));
    draft.api = api;
    drafts.set(name, draft);
    return { name, person, role, api, draft };
  }, [name, person]);

  if (home && !page) return null;
  return (
    <EnvironmentContext value={environment}>
      <div className="console" key={name}>
        <Sidebar person={person} isUsable={environment !== null} />
        <main tabIndex={-1}>
          {environment ? (
            <Page name={page} />
          ) : (
            <Empty icon={Lock} title={name ? `You cannot view ${name}` : "No environment"}>
              The console needs a published environment in which you are at least a viewer.
            </Empty>
          )}
        </main>
      </div>
      <Toasts />
    </EnvironmentContext>
  );
}

function Page({ name }: { name: string }) {
  const isAuthor = useMay("author");
  const Shown = PAGES.get(name) ?? AUTHORS_PAGES.get(name);
  if (!Shown) return <Empty icon={Compass} title="There is no such page" />;
  if (AUTHORS_PAGES.has(name) && !isAuthor) {
    return <Empty icon={Lock} title="Editing needs the role author" />;
  }
  return (
    <Boundary key={name}>
      <Suspense fallback={<Loading />}>
        <Shown />
      </Suspense>
    </Boundary>
  );
}
