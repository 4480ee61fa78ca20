import { createContext, use } from "react";
import type { Api, Person, Role } from "../api/client";
import type { DraftStore } from "../draft/store";

export interface Environment {
  name: string;
  person: Person;
  role: Role;
  api: Api;
  draft: DraftStore;
}

export const EnvironmentContext = createContext<Environment | null>(null);

export function useEnvironment(): Environment {
  const environment = use(EnvironmentContext);
  if (!environment) throw new Error("no environment is chosen");
  return environment;
}

const ROLES: Role[] = ["caller", "viewer", "operator", "author", "admin"];

/** Only for what is offered. The server decides what is allowed. */
export function useMay(least: Role): boolean {
  return ROLES.indexOf(useEnvironment().role) >= ROLES.indexOf(least);
}
