import { parentPort, workerData } from "node:worker_threads";
import Turndown from "turndown";

interface Element {
  nodeName: string;
  getAttribute(name: string): string | null;
  hasAttribute(name: string): boolean;
}

const NOT_CONTENT = /^(script|style|noscript|template|svg|iframe|object|head|title|meta|link)$/i;

const { html, url } = workerData as { html: string; url: string };

const turndown = new Turndown({ headingStyle: "atx", codeBlockStyle: "fenced", bulletListMarker: "-" })
  .addRule("link", {
    filter: "a",
    replacement(text, node) {
      const href = (node as Element).getAttribute("href");
      const target = (href && URL.parse(href, url)?.href) || "";
      return /^(https?|mailto):/.test(target) && text.trim() ? `[${text.trim()}](${target})` : text;
    },
  })
  .addRule("image", { filter: "img", replacement: (_text, node) => (node as Element).getAttribute("alt") ?? "" })
  .addRule("cell", { filter: ["td", "th"], replacement: (text) => ` ${text.trim().replace(/\n+/g, " ")} |` })
  .addRule("row", { filter: "tr", replacement: (cells) => `\n|${cells}\n` })
  .addRule("unseen", {
    filter: (node: Element) => NOT_CONTENT.test(node.nodeName) || node.hasAttribute("hidden"),
    replacement: () => "",
  });

parentPort?.postMessage(turndown.turndown(html));
