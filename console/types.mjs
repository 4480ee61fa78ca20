// Turns the OpenAPI document on standard input into src/api/schema.d.ts.
import { writeFileSync } from "node:fs";
import { json } from "node:stream/consumers";
import openapiTS, { astToString } from "openapi-typescript";

const document = await json(process.stdin);

// A client is made for one environment, whose name is part of its base URL.
document.paths = Object.fromEntries(
  Object.entries(document.paths).map(([path, operations]) => {
    for (const operation of Object.values(operations)) {
      operation.parameters = operation.parameters?.filter(({ name }) => name !== "env");
    }
    return [path.replace("/api/v1/{env}", ""), operations];
  }),
);

const types = await openapiTS(document, { defaultNonNullable: false });
writeFileSync(new URL("src/api/schema.d.ts", import.meta.url), astToString(types));
