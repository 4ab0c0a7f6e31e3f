import * as icons from "lucide-react";
import type { Kind } from "../../src/config/steps.ts";

export const ICONS: Record<Kind, icons.LucideIcon> = {
  tool: icons.Wrench,
  agent: icons.Bot,
  value: icons.Braces,
  ask: icons.MessageCircleQuestion,
  wait: icons.Clock,
  switch: icons.Split,
  foreach: icons.List,
  loop: icons.Repeat,
  parallel: icons.Columns3,
  workflow: icons.Workflow,
  graph: icons.Network,
  fail: icons.OctagonX,
};
