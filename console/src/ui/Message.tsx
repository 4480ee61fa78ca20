import { inOrder, sentence } from "./format";

/** One of the server's messages, in which backticks stand around code. */
export function Message({ text }: { text: string }) {
  return inOrder(sentence(text))
    .split(/`([^`\n]+)`/)
    .map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));
}
