import {
  Activity,
  ChartColumn,
  FileCode,
  GitCompareArrows,
  Inbox,
  LogOut,
  type LucideIcon,
  Moon,
  Sun,
  SunMoon,
  UserCheck,
  Webhook,
  Workflow,
} from "lucide-react";
import { useLayoutEffect, useState } from "react";
import { type Person, signOut } from "../api/client";
import { useRead } from "../api/hooks";
import { changedPaths, useDraft } from "../draft/hooks";
import logo from "../logo.svg";
import { Button } from "../ui/Button";
import { toast } from "../ui/toasts";
import { useMay } from "./environment";
import { go, href, useRoute } from "./route";

const COUNTED = 100;

export function Sidebar({ person, isUsable }: { person: Person; isUsable: boolean }) {
  const { environment, page, id } = useRoute();
  const names = new Set([...Object.keys(person.roles), environment]);
  const leave = () =>
    signOut(person).then(
      () => location.reload(),
      (error) => toast(error.message, "bad"),
    );
  return (
    <nav className="sidebar" aria-label="Pages" data-narrow={page === "workflows" && id !== ""}>
      <button
        type="button"
        className="skip"
        onClick={() => document.querySelector("main")?.focus()}
      >
        Skip to the page
      </button>
      <a className="brand" href={href("overview")}>
        <img src={logo} alt="" width={24} height={24} />
        <span>Hookline</span>
      </a>
      <label className="environment" title={`Environment: ${environment}`}>
        <b aria-hidden>{environment.slice(0, 3)}</b>
        <select
          aria-label="Environment"
          value={environment}
          onChange={(event) => go(href(page || "overview", "", {}, event.target.value))}
        >
          {[...names].map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      </label>
      {isUsable && <Links />}
      <footer>
        <span className="person" title={person.address}>
          {person.address}
        </span>
        <Theme />
        <Button icon={LogOut} label="Sign out" tone="quiet" onClick={leave} />
      </footer>
    </nav>
  );
}

function Links() {
  const open = useRead(
    ["open decisions"],
    (api) => api.GET("/decisions", { params: { query: { status: "open", limit: COUNTED } } }),
    { every: 10_000 },
  );
  return (
    <>
      <h2>Operate</h2>
      <Link page="overview" icon={ChartColumn} name="Overview" />
      <Link page="deliveries" icon={Inbox} name="Deliveries" />
      <Link page="sessions" icon={Activity} name="Sessions" />
      <Link page="decisions" icon={UserCheck} name="Decisions" count={open.data?.items.length} />
      <Link page="deployments" icon={Webhook} name="Deployments" />
      {useMay("author") && <AuthorsLinks />}
    </>
  );
}

function AuthorsLinks() {
  const draft = useDraft(false).data;
  const count = draft && changedPaths(draft.changes).length;
  return (
    <>
      <h2>Build</h2>
      <Link page="workflows" icon={Workflow} name="Workflows" />
      <Link page="files" icon={FileCode} name="Files" />
      <Link page="changes" icon={GitCompareArrows} name="Changes" count={count} />
    </>
  );
}

function Link(props: { page: string; icon: LucideIcon; name: string; count?: number }) {
  const { page, icon: Icon, name, count } = props;
  return (
    <a href={href(page)} title={name} aria-current={useRoute().page === page ? "page" : undefined}>
      <Icon />
      <span>{name}</span>
      {count ? <b className="count">{count < COUNTED ? count : "99+"}</b> : null}
    </a>
  );
}

const THEMES = [
  { name: "system", icon: SunMoon },
  { name: "light", icon: Sun },
  { name: "dark", icon: Moon },
];

function Theme() {
  const [name, setName] = useState(() => localStorage.getItem("hookline.theme") ?? "system");
  useLayoutEffect(() => {
    document.documentElement.dataset.scheme = name;
    localStorage.setItem("hookline.theme", name);
  }, [name]);
  const index = THEMES.findIndex((theme) => theme.name === name);
  return (
    <Button
      icon={THEMES[index]?.icon ?? SunMoon}
      label={`Theme: ${name}`}
      tone="quiet"
      onClick={() => setName(THEMES[(index + 1) % THEMES.length]?.name ?? "system")}
    />
  );
}
