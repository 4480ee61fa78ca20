import createClient, { type Client } from "openapi-fetch";
import type { components, paths } from "./schema";

export type Schemas = components["schemas"];
export type Api = Client<paths>;
export type Role = Schemas["Key"]["role"];

export interface Person {
  address: string;
  roles: Record<string, Role>;
  /** Only for one who signed in at the provider. */
  csrf_token?: string;
}

interface Problem {
  detail?: string;
  paths?: string[];
  has_provider?: boolean;
}

/** The server's own explanation. A status of 0 means that it did not answer. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    readonly problem: Problem,
  ) {
    super(problem.detail ?? `the server answered ${status}`);
  }
}

const KEY = "hookline.key";

export function keepKey(key: string | null): void {
  if (key === null) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, key);
}

async function send(request: Request, csrfToken?: string): Promise<Response> {
  const key = localStorage.getItem(KEY);
  if (key) request.headers.set("authorization", `Bearer ${key}`);
  else if (csrfToken) request.headers.set("x-csrf-token", csrfToken);
  const response = await fetch(request).catch(() => {
    throw new ApiError(0, { detail: "the server cannot be reached" });
  });
  if (response.ok) return response;
  throw new ApiError(response.status, await response.json().catch(() => ({})));
}

export function clientFor(environment: string, person: Person): Api {
  return createClient<paths>({
    baseUrl: new URL(`api/v1/${encodeURIComponent(environment)}`, document.baseURI).href,
    fetch: (request) => send(request, person.csrf_token),
  });
}

/** The body of an answer. A refusal has been thrown by then. */
export async function body<T>(answer: Promise<{ data?: T }>): Promise<T> {
  return (await answer).data as T;
}

export async function whoAmI(): Promise<Person> {
  return (await send(new Request("auth/me"))).json();
}

export async function signOut(person: Person): Promise<void> {
  keepKey(null);
  if (person.csrf_token) {
    await send(new Request("auth/sign-out", { method: "POST" }), person.csrf_token);
  }
}
