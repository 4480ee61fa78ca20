import {
  type InfiniteData,
  QueryCache,
  QueryClient,
  useInfiniteQuery,
  useMutation,
  useQuery,
} from "@tanstack/react-query";
import { useMemo } from "react";
import { useEnvironment } from "../app/environment";
import { toast } from "../ui/toasts";
import { type Api, ApiError, body } from "./client";

export const LIVE = 2000;
export const PAGE = 200;
export const ME = ["me"];

export const queries: QueryClient = new QueryClient({
  defaultOptions: {
    // The server is often on this machine, which works offline.
    queries: { retry: false, networkMode: "always" },
    mutations: { networkMode: "always" },
  },
  queryCache: new QueryCache({
    onError: (error, query) => {
      const isSignedOut = error instanceof ApiError && error.status === 401;
      if (isSignedOut && query.queryKey[0] !== ME[0]) queries.invalidateQueries({ queryKey: ME });
    },
  }),
});

type Ask<T> = (api: Api) => Promise<{ data?: T }>;

/** Reads from the current environment, again `every` so many milliseconds if that is given. */
export function useRead<T>(
  key: unknown[],
  ask: Ask<T>,
  options: { every?: number | false; enabled?: boolean; isImmutable?: boolean } = {},
) {
  const { name, api } = useEnvironment();
  return useQuery({
    queryKey: ["env", name, ...key],
    queryFn: () => body(ask(api)),
    refetchInterval: options.every,
    enabled: options.enabled,
    staleTime: options.isImmutable ? "static" : 0,
  });
}

interface Page<T> {
  items: T[];
  next: string | null;
}

export interface List<T> {
  items: T[];
  error: Error | null;
  isLoading: boolean;
  /** False once later pages are loaded: rows must not move under a reader. */
  isLive: boolean;
  more(): void;
  hasMore: boolean;
  backToNewest(): void;
}

export function useList<T>(
  key: unknown[],
  ask: (api: Api, page: { limit: number; cursor?: string }) => Promise<{ data?: Page<T> }>,
): List<T> {
  const { name, api } = useEnvironment();
  const queryKey = ["list", name, ...key];
  const list = useInfiniteQuery({
    queryKey,
    queryFn: ({ pageParam }) => body(ask(api, { limit: PAGE, cursor: pageParam })),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next,
    refetchInterval: ({ state }) => ((state.data?.pages.length ?? 1) === 1 ? LIVE : false),
    refetchOnWindowFocus: false,
    gcTime: 0,
  });
  const pages = list.data?.pages;
  return {
    items: useMemo(() => pages?.flatMap((page) => page.items) ?? [], [pages]),
    error: list.error,
    isLoading: list.isPending,
    isLive: (pages?.length ?? 1) === 1,
    hasMore: list.hasNextPage,
    more: () => void (list.isFetchingNextPage || list.fetchNextPage()),
    backToNewest: () =>
      queries.setQueryData<InfiniteData<Page<T>>>(
        queryKey,
        (data) => data && { pages: data.pages.slice(0, 1), pageParams: [undefined] },
      ),
  };
}

export function refresh(environment: string): Promise<void> {
  queries.invalidateQueries({
    queryKey: ["list", environment],
    predicate: ({ state }) => (state.data as InfiniteData<unknown>)?.pages.length === 1,
  });
  return queries.invalidateQueries({ queryKey: ["env", environment] });
}

/** Something that changes the server. A failure is toasted, unless the caller shows it. */
export function useAction<Input = void, Output = unknown>(
  act: (api: Api, input: Input) => Promise<Output>,
  options: { done?: (output: Output) => void; showsError?: boolean } = {},
) {
  const { name, api } = useEnvironment();
  return useMutation({
    mutationFn: (input: Input) => act(api, input).finally(() => refresh(name)),
    onSuccess: options.done,
    onError: options.showsError ? undefined : (error) => toast(error.message, "bad"),
  });
}

/** Makes a request safe to send twice. `crypto.randomUUID` is missing over plain http. */
export function newKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}
