import { useDeployments } from "../operating/Deployments";
import { textAt } from "../yaml/paths";
import { useEditor } from "./context";
import { type Collection, type Item, Picker } from "./Picker";
import { addTrigger, deploymentOf, type Origin, removeTrigger, routesOf } from "./routes";

const SENDERS = {
  hmac: ["Signed webhook", "Your own service, with the body's HMAC in X-Signature"],
  token: ["Webhook with a token", "Your own service, with a bearer token"],
  github: ["GitHub"],
  gitlab: ["GitLab"],
  linear: ["Linear"],
  shopify: ["Shopify"],
  slack: ["Slack events"],
  standard: ["Standard Webhooks", "Svix, and the services that sign as it does"],
  stripe: ["Stripe"],
  twilio: ["Twilio"],
  zoom: ["Zoom"],
};

export function TriggerPicker({ state, onClose }: { state: string; onClose(): void }) {
  const { files, states, apply } = useEditor();
  const published = useDeployments().data?.items ?? [];
  const own = states.find(({ id }) => id === state)?.triggers ?? [];
  const routes = routesOf(files);

  // A trigger that exists is named by its id, and one that would be made by its origin.
  const origins = new Map<string, Origin>();
  const offer = (origin: Origin, name: string, description?: string): Item => {
    origins.set(JSON.stringify(origin), origin);
    return { id: JSON.stringify(origin), name, description };
  };
  const homeOf = (id: string) =>
    id === "manual" ? undefined : routes.find((r) => r.trigger === id)?.file;
  const existing = (file?: string): Item[] =>
    own.filter((id) => homeOf(id) === file).map((id) => ({ id, name: id }));

  const starter = states.find(({ triggers }) => triggers.includes("manual"))?.id;
  const manual = {
    ...offer(
      { kind: "manual" },
      "manual",
      starter ? `It starts ${starter}` : "The API, another workflow, or the play button",
    ),
    disabled: starter !== undefined,
  };
  const collections: Collection[] = [
    {
      name: "Hookline",
      items: [
        ...existing(),
        ...(starter === state ? [] : [manual]),
        offer({ kind: "schedule" }, "Schedule", "At the times of a cron line"),
      ],
    },
    ...files.deployments.map((file) => {
      const name = deploymentOf(file);
      const events = published.find((each) => each.name === name)?.events ?? [];
      const type = textAt(files.read(file), ["source", "type"]);
      return {
        name: `${name} (${type})`,
        items: [
          ...existing(file),
          offer({ kind: "event", file }, "Every delivery"),
          ...events.map((event) =>
            offer({ kind: "event", file, event }, event, "Delivered lately"),
          ),
        ],
      };
    }),
    {
      name: "New webhook",
      items: Object.entries(SENDERS).map(([sender, [name = sender, about]]) =>
        offer({ kind: "webhook", sender }, name, about),
      ),
    },
  ];

  return (
    <Picker
      title="Choose triggers"
      collections={collections}
      chosen={own}
      onClose={onClose}
      onPick={(added, removed) =>
        apply((change) => {
          for (const id of added) addTrigger(change, state, origins.get(id) as Origin);
          for (const id of removed) removeTrigger(change, state, id);
        })
      }
    />
  );
}
