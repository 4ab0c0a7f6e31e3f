import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { queries } from "./api.ts";
import { App } from "./shell/app.tsx";
import { applyTheme } from "./shell/theme.ts";
import "./style/base.css";
import "./style/layout.css";
import "./style/parts.css";

applyTheme();
createRoot(document.getElementById("root") as HTMLElement).render(
  <QueryClientProvider client={queries}>
    <App />
  </QueryClientProvider>,
);
