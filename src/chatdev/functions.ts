/** What stands for each of ChatDev's function tools: a built-in, or a workflow of the pack by the function's own name. */

export interface StandIn {
  /** None, for a function of the pack. */
  tool?: string;
  how?: string;
  /** What it calls in turn. */
  needs?: string;
}

const INSTALL =
  "`python3 -m pip install --user --break-system-packages NAME`, with the network pypi.org and files.pythonhosted.org";

const by = (tool: string, names: string, how?: string): [string, StandIn][] =>
  names.split(" ").map((name) => [name, { tool, how }]);
const packed = (names: string, needs?: string): [string, StandIn][] =>
  names.split(" ").map((name) => [name, { needs }]);
const scripted = (names: string): [string, StandIn][] => packed(names, "shell.run");

export const MODULES: ReadonlyMap<string, [string, StandIn][]> = new Map(
  Object.entries({
    file: [
      ...by("fs.list", "describe_available_files list_directory"),
      ...by("fs.read", "load_file read_text_file_snippet read_file_segment"),
      ...by("fs.search", "search_in_files"),
      ...by("fs.write", "save_file"),
      ...by("fs.write", "create_folder", "a file in it, which makes the folder"),
      ...by("fs.write", "copy_path", "the text of the original"),
      ...by("fs.edit", "apply_text_edits"),
      ...by("fs.move", "rename_path move_path"),
      ...by("fs.delete", "delete_path"),
    ],
    uv_related: [
      ...by("shell.run", "init_python_env", "nothing, since python3 is ready"),
      ...by("shell.run", "install_python_packages", INSTALL),
      ...by("shell.run", "uv_run", "python3"),
    ],
    code_executor: by("shell.run", "execute_code", "python3"),
    user: by("user.ask", "call_user"),
    web: [...by("web.search", "web_search"), ...by("web.fetch", "read_webpage_content")],
    utils: packed("wait get_current_time"),
    weather: packed("get_city_num get_weather"),
    video: scripted("render_manim concat_videos"),
    deep_research: [
      ...scripted("search_save_result search_load_all search_load_by_url search_high_light_key"),
      ...scripted("report_read report_read_chapter report_outline report_create_chapter report_rewrite_chapter"),
      ...scripted("report_continue_chapter report_reorder_chapters report_del_chapter report_export_pdf"),
    ],
  }),
);

export const FUNCTIONS: ReadonlyMap<string, StandIn> = new Map([...MODULES.values()].flat());

/** Names that ChatDev's own samples use, though it has dropped them. */
export const RENAMED: ReadonlyMap<string, string> = new Map([["get_webpage_content", "read_webpage_content"]]);
