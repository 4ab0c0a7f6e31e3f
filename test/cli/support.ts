/** As a shell would split a command whose quotes go round whole words. */
export function wordsOf(command) {
  return [...command.matchAll(/"(.*?)"|'(.*?)'|\S+/g)].map(([word, double, single]) => double ?? single ?? word);
}

export const SCRIPTED = { default: { provider: "scripted", script: "replies.yaml" } };
