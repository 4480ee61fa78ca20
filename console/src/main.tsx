import { QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { keepKey } from "./api/client";
import { ME, queries } from "./api/hooks";
import { App } from "./app/App";
import { go } from "./app/route";
import "./styles/index.css";

/** The link that `hookline up` prints. Its pass must not stay in the address bar. */
function takePass(): void {
  const pass = /^#key=([\w-]+)$/.exec(location.hash)?.[1];
  if (!pass) return;
  keepKey(pass);
  go("#/", { replace: true });
  queries.resetQueries({ queryKey: ME });
}
takePass();
addEventListener("hashchange", takePass);

createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <QueryClientProvider client={queries}>
      <App />
    </QueryClientProvider>
  </StrictMode>,
);
