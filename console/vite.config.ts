import { defineConfig } from "vite";

const SERVER = "http://127.0.0.1:8400";

export default defineConfig({
  base: "./",
  build: {
    outDir: "../gateway/hookline_gateway/static",
    emptyOutDir: true,
    // The first that have `light-dark()`.
    cssTarget: ["chrome123", "firefox120", "safari17.5"],
    license: { fileName: "assets/licenses.md" },
    // Libraries mark modules with "use client", for servers that render React.
    rolldownOptions: { checks: { moduleLevelDirective: false } },
  },
  server: { proxy: { "/api": SERVER, "/auth": SERVER } },
});
