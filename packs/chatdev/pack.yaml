name: chatdev
version: 1.0.0
description: >-
  The functions of ChatDev workflows that have no built-in equivalent. The search, report and video functions
  run python3 in the sandbox, so an agent that lists one needs shell.run in its tools or its delegate.

# A scripted function names itself in the step `function`, and then takes the steps pack, fit, a script and check.
# Its arguments travel as base64, so that the shell reads none of the model's text.
# A long reply comes in pages, since shell.run leaves out the middle of a long output.
x-pack: &pack
  id: arguments
  value: ${{ base64.encode(json.encode(inputs)) }}

x-fit: &fit
  if: size(steps.arguments) > 120000
  fail: One call takes about 90,000 bytes of text. Send less, or send it in parts.

x-check: &check
  if: steps.ran.exit_code != 0
  fail: >-
    ${{ steps.ran.exit_code == 127 ? "This function needs python3, which the sandbox does not have."
    : steps.ran.get("stopped", steps.ran.stderr.trim()) }}

x-output: &output ${{ steps.ran.stdout }}

x-search: &search
  id: ran
  tool: shell.run
  with:
    command: |
      python3 -I -X utf8 - ${{ steps.function }} '${{ steps.arguments }}' <<'PYTHON'
      import base64, json, pathlib, sys

      STORE = pathlib.Path("deep_research/search_results.json")
      try:
          saved = json.loads(STORE.read_text()) if STORE.exists() else {}
      except ValueError as error:
          sys.exit(f"{STORE} is not JSON ({error}). Repair it or delete it.")

      def store(url, entry):
          data = json.dumps({**saved, url: entry}, indent=2, ensure_ascii=False).encode(errors="replace")
          STORE.parent.mkdir(exist_ok=True)
          STORE.write_bytes(data)

      def entry_for(url):
          return saved.get(url) or sys.exit(f"Nothing is saved for {url}. search_load_all lists what is.")

      def card(url):
          entry = entry_for(url)
          keys = ", ".join(entry.get("highlight_keys", []))
          return f"URL: {url}\nTitle: {entry.get('title')}\nAbstract: {entry.get('abs')}" + (keys and f"\nHighlights: {keys}")

      def search_save_result(url, title, abs, detail):
          store(url, {"highlight_keys": [], **saved.get(url, {}), "title": title, "abs": abs, "detail": detail})
          return f"Saved {url}."

      def search_load_all():
          return "\n\n".join(map(card, saved)) or "No results are saved yet."

      def search_load_by_url(url):
          return f"{card(url)}\nDetail: {saved[url].get('detail')}"

      def search_high_light_key(url, keys):
          entry = entry_for(url)
          keys = list(dict.fromkeys(entry.get("highlight_keys", []) + keys))
          store(url, {**entry, "highlight_keys": keys})
          return f"The highlights of {url} are: {', '.join(keys)}"

      arguments = json.loads(base64.b64decode(sys.argv[2]))
      start = int(arguments.pop("offset", 0))
      text, end = globals()[sys.argv[1]](**arguments), start + 11000
      print(text[start:end], end=f"\n[There is more; read on with offset {end}]" if text[end:] else "")
      PYTHON

x-report: &report
  id: ran
  tool: shell.run
  with:
    command: |
      python3 -I -X utf8 - ${{ steps.function }} '${{ steps.arguments }}' <<'PYTHON'
      import base64, collections, json, pathlib, re, sys

      REPORT = pathlib.Path("deep_research/report.md")
      Chapter = collections.namedtuple("Chapter", "start end level title")

      def split(text):
          return text.replace("\r\n", "\n").rstrip("\n").split("\n") if text.strip() else []

      def headings(lines):
          """Those outside fenced code, and the fence that is left open, if any."""
          found, fence = [], ""
          for at, line in enumerate(lines):
              mark = re.match(r" {0,3}(`{3,}(?!.*`)|~{3,})(.*)", line)
              if mark and not fence:
                  fence = mark[1]
              elif mark and mark[1].startswith(fence) and not mark[2].strip():
                  fence = ""
              elif not fence and (heading := re.match(r"(#{1,6})\s+(\S.*)", line)):
                  found.append((at, len(heading[1]), heading[2].strip()))
          return found, fence

      lines = split(REPORT.read_text(errors="replace")) + [""] if REPORT.exists() else []
      marks = headings(lines)[0]
      chapters = [
          Chapter(at, next((to for to, depth, _ in marks if to > at and depth <= level), len(lines)), level, title)
          for at, level, title in marks
      ]
      WHOLE = Chapter(-1, len(lines), 0, "")

      def below(parent):
          return [chapter for chapter in chapters if parent.start < chapter.start < parent.end]

      def matches(path, parent):
          """A slash may part two titles or belong to one."""
          path = path.strip()
          yield from (chapter for chapter in below(parent) if chapter.title == path)
          for chapter in below(parent):
              rest = path[len(chapter.title):].lstrip()
              if path.startswith(chapter.title) and rest.startswith("/"):
                  yield from matches(rest[1:], chapter)

      def find(path, parent=WHOLE):
          return next(matches(path, parent), None) or sys.exit(f'There is no chapter "{path}". See report_outline.')

      def body(content):
          """An open fence is closed, since it would swallow the chapters after it."""
          fence = headings(split(content))[1]
          return split(content) + ([fence, ""] if fence else [""])

      def splice(start, end, new):
          lines[start:end] = new
          text = "\n".join(lines).strip("\n")
          REPORT.parent.mkdir(exist_ok=True)
          REPORT.write_bytes((text and text + "\n").encode(errors="replace"))

      def report_read():
          return "\n".join(lines) or "The report has no text yet."

      def report_read_chapter(title):
          chapter = find(title)
          return "\n".join(lines[chapter.start + 1:chapter.end]).strip("\n")

      def report_outline():
          return "\n".join(lines[chapter.start] for chapter in chapters) or "The report has no chapters yet."

      def report_create_chapter(title, level, content):
          parent, name = WHOLE, title
          if "/" in title:
              cuts = [at for at, letter in enumerate(title) if letter == "/"][::-1]
              cut = next((at for at in cuts if any(matches(title[:at], WHOLE))), cuts[0])
              parent, name = find(title[:cut]), title[cut + 1:]
          at = parent.end
          if "|" in name:
              after, name = name.split("|", 1)
              at = find(after, parent).end if after.strip() else min([at] + [c.start for c in below(parent)])
          name = " ".join(name.split()) or sys.exit("The new chapter needs a title.")
          splice(at, at, ["#" * int(level) + " " + name] + body(content))
          return f'Added the chapter "{name}".'

      def report_rewrite_chapter(title, content):
          chapter = find(title)
          splice(chapter.start + 1, chapter.end, body(content))
          return f'Replaced the text of "{title}".'

      def report_continue_chapter(title, content):
          end = find(title).end
          splice(end, end, body(content))
          return f'Added to "{title}".'

      def report_reorder_chapters(new_order):
          wanted = [find(title) for title in new_order]
          places = sorted(wanted)
          if any(first.end > second.start for first, second in zip(places, places[1:])):
              sys.exit("Name each chapter once, and none that is inside another that you name.")
          moved = list(lines)
          for place, chapter in reversed(list(zip(places, wanted))):
              moved[place.start:place.end] = lines[chapter.start:chapter.end]
          splice(0, len(lines), moved)
          return "The chapters are in that order now."

      def report_del_chapter(title):
          chapter = find(title)
          splice(chapter.start, chapter.end, [])
          return f'Removed "{title}".'

      arguments = json.loads(base64.b64decode(sys.argv[2]))
      start = int(arguments.pop("offset", 0))
      text, end = globals()[sys.argv[1]](**arguments), start + 11000
      print(text[start:end], end=f"\n[There is more; read on with offset {end}]" if text[end:] else "")
      PYTHON

# These need packages, so they prefer the workspace's virtual environment.
x-media: &media
  id: ran
  tool: shell.run
  with:
    command: |
      PATH="$PWD/.venv/bin:$PATH" python3 -I -X utf8 - ${{ steps.function }} '${{ steps.arguments }}' <<'PYTHON'
      import ast, base64, importlib.util, json, pathlib, shutil, subprocess, sys, tempfile

      scratch = pathlib.Path(tempfile.mkdtemp())

      def need(*packages):
          missing = [name for name in packages if not importlib.util.find_spec(name)]
          if missing:
              sys.exit(f"The sandbox's Python lacks {' and '.join(missing)}. Install that in the workspace's .venv.")

      def existing(path):
          return pathlib.Path(path) if pathlib.Path(path).is_file() else sys.exit(f"There is no file {path}.")

      def run(name, *command):
          done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
          if done.returncode:
              sys.exit(f"{name} failed:\n{done.stdout.decode(errors='replace')[-6000:]}")

      def render_manim(script_path, quality, preview):
          script = existing(script_path)
          need("manim")
          try:
              classes = [node for node in ast.parse(script.read_bytes()).body if isinstance(node, ast.ClassDef)]
          except SyntaxError as error:
              sys.exit(f"{script} is not valid Python: {error}")
          scenes = [node for node in classes if any(getattr(part, "name", "") == "construct" for part in node.body)]
          scene = (scenes or classes or sys.exit(f"{script} defines no scene."))[0].name
          run("manim", sys.executable, "-I", "-m", "manim", f"-q{quality}", "--media_dir", scratch, script.resolve(), scene)
          video = next(scratch.rglob(f"{scene}.mp4"), None) or sys.exit(f"{scene} gave no video. Does it animate anything?")
          return shutil.copyfile(video, script.with_name(video.name))

      def concat_videos(video_paths):
          videos = [existing(path) for path in video_paths]
          if not shutil.which("ffmpeg"):
              sys.exit("The sandbox has no ffmpeg. Ask the operator to install it.")
          # ffmpeg reads only names that are made here, so no path needs quoting.
          for number, video in enumerate(videos):
              (scratch / f"{number}.mp4").symlink_to(video.resolve())
          (scratch / "list").write_text("".join(f"file {number}.mp4\n" for number in range(len(videos))))
          run("ffmpeg", "ffmpeg", "-f", "concat", "-i", scratch / "list", "-c", "copy", scratch / "all.mp4")
          return shutil.copyfile(scratch / "all.mp4", videos[0].with_name("combined_video.mp4"))

      def report_export_pdf():
          report = existing("deep_research/report.md")
          need("markdown", "xhtml2pdf")
          import markdown, xhtml2pdf.pisa
          page = markdown.markdown(report.read_text(errors="replace"), extensions=["extra"])
          with open(scratch / "report.pdf", "wb") as pdf:
              if xhtml2pdf.pisa.CreatePDF(page, dest=pdf).err:
                  sys.exit("xhtml2pdf could not lay the report out.")
          return shutil.copyfile(pdf.name, report.with_suffix(".pdf"))

      print(globals()[sys.argv[1]](**json.loads(base64.b64decode(sys.argv[2]))), end="")
      PYTHON

x-url: &url { type: string, minLength: 1, description: The address that the result is saved under. }
x-title: &title { type: string, description: "The chapter's title, or a path of titles such as Methods/Data." }
x-content: &content { type: string, description: "Markdown, without the chapter's own heading." }
x-offset:
  &offset { type: integer, minimum: 0, default: 0, description: "Where to read on, if a reply said there is more." }

workflows:
  wait:
    description: Pause before going on.
    inputs:
      seconds: { type: number, minimum: 0, maximum: 300, description: How long to pause. }
    steps:
      - if: inputs.seconds >= 0.001
        wait: ${{ int(inputs.seconds * 1000) }}ms
    output: Waited ${{ inputs.seconds }} s.

  get_current_time:
    description: Give the date and time, as YYYY-MM-DD HH:MM:SS.
    inputs:
      timezone:
        type: string
        default: UTC
        description: A zone such as Asia/Tokyo, or an offset such as +02:00. "local" means UTC.
    steps:
      - value: >-
          ${{ now.format("%Y-%m-%d %H:%M:%S", inputs.timezone.lower() in ["local", "utc"] ? "UTC" : inputs.timezone) }}

  get_city_num:
    description: Give a city's number, for get_weather. This is a demonstration, in which all cities have the same one.
    inputs:
      city: { type: string, minLength: 1, description: The city's name. }
    steps:
      - value: { city: "${{ inputs.city.trim() }}", city_num: 3701 }

  get_weather:
    description: Give a city's temperature. This is a demonstration, with a fixed value.
    inputs:
      city_num: { type: integer, minimum: 1, description: The number from get_city_num. }
      unit: { type: string, enum: [celsius, fahrenheit], default: celsius, description: The temperature's scale. }
    steps:
      - value:
          city_num: ${{ inputs.city_num }}
          temperature: '${{ inputs.unit == "celsius" ? 15 : 59 }}'
          unit: ${{ inputs.unit }}

  render_manim:
    description: Render the first scene of a Manim script to an MP4 beside it, and give the video's path.
    inputs:
      script_path: { type: string, description: The Python file in the workspace. }
      quality: { type: string, enum: [l, m, h, p, k], default: h, description: "From l (480p) to k (4K); h is 1080p." }
      preview: { type: boolean, default: false, description: "Ignored, since the sandbox has no screen." }
    steps: [{ id: function, value: render_manim }, *pack, *fit, *media, *check]
    output: *output

  concat_videos:
    description: Join videos of one format into combined_video.mp4, beside the first, and give its path.
    inputs:
      video_paths: { type: array, items: { type: string }, minItems: 1, description: "The files, in playing order." }
    steps: [{ id: function, value: concat_videos }, *pack, *fit, *media, *check]
    output: *output

  search_save_result:
    description: Keep a source for later. Saving an address again replaces its text and keeps its highlights.
    inputs:
      url: *url
      title: { type: string, description: The source's title. }
      abs: { type: string, description: A short summary. }
      detail: { type: string, description: All that is worth keeping from it. }
    steps: [{ id: function, value: search_save_result }, *pack, *fit, *search, *check]
    output: *output

  search_load_all:
    description: List the saved sources, each with its summary and highlights.
    inputs:
      offset: *offset
    steps: [{ id: function, value: search_load_all }, *pack, *fit, *search, *check]
    output: *output

  search_load_by_url:
    description: Give one saved source in full.
    inputs:
      url: *url
      offset: *offset
    steps: [{ id: function, value: search_load_by_url }, *pack, *fit, *search, *check]
    output: *output

  search_high_light_key:
    description: Add key terms to a saved source. They are shown wherever it is listed.
    inputs:
      url: *url
      keys: { type: array, items: { type: string }, description: The terms to add. }
    steps: [{ id: function, value: search_high_light_key }, *pack, *fit, *search, *check]
    output: *output

  report_read:
    description: Give the whole report, as Markdown.
    inputs:
      offset: *offset
    steps: [{ id: function, value: report_read }, *pack, *fit, *report, *check]
    output: *output

  report_read_chapter:
    description: Give one chapter's text, with its subchapters.
    inputs:
      title: *title
      offset: *offset
    steps: [{ id: function, value: report_read_chapter }, *pack, *fit, *report, *check]
    output: *output

  report_outline:
    description: List the report's headings.
    inputs:
      offset: *offset
    steps: [{ id: function, value: report_outline }, *pack, *fit, *report, *check]
    output: *output

  report_create_chapter:
    description: Add a chapter to the report.
    inputs:
      title:
        type: string
        description: >-
          "New" goes at the end, "Old|New" after the chapter Old, and "|New" first. Put "Parent/" before any of these
          to place it inside Parent.
      level: { type: integer, minimum: 1, maximum: 6, description: The heading's depth; 1 is the top. }
      content: *content
    steps: [{ id: function, value: report_create_chapter }, *pack, *fit, *report, *check]
    output: *output

  report_rewrite_chapter:
    description: Replace all that is under a chapter's heading, its subchapters included.
    inputs:
      title: *title
      content: *content
    steps: [{ id: function, value: report_rewrite_chapter }, *pack, *fit, *report, *check]
    output: *output

  report_continue_chapter:
    description: Add text at the end of a chapter, after any subchapters.
    inputs:
      title: *title
      content: *content
    steps: [{ id: function, value: report_continue_chapter }, *pack, *fit, *report, *check]
    output: *output

  report_reorder_chapters:
    description: Have some chapters trade places. The others stay where they are.
    inputs:
      new_order:
        { type: array, items: { type: string }, minItems: 1, description: "Their titles, in the order wanted." }
    steps: [{ id: function, value: report_reorder_chapters }, *pack, *fit, *report, *check]
    output: *output

  report_del_chapter:
    description: Remove a chapter, with its subchapters.
    inputs:
      title: *title
    steps: [{ id: function, value: report_del_chapter }, *pack, *fit, *report, *check]
    output: *output

  report_export_pdf:
    description: Write the report to deep_research/report.pdf, and give that path.
    steps: [{ id: function, value: report_export_pdf }, *pack, *fit, *media, *check]
    output: *output

  run_python:
    description: Run the first fenced block of a text, or all of it, as a Python program. Gives what it printed.
    inputs:
      text: { type: string }
      file: { type: string, pattern: '^[\p{L}\p{N}_-]+\.py$', description: Where the program is saved. }
      interpreter: { type: string, default: python3, description: "A command line, to which the file is added." }
      timeout: { type: number, default: 60, description: In seconds. }
    steps:
      - id: code
        value: ${{ regex.groups(inputs.text, r"(?s)```[\w+-]*\s*\n(.*?)```").get(0, inputs.text) }}
      # One command saves and runs it, so that a concurrent call cannot replace the file in between.
      - id: inline
        value: '${{ size(base64.encode(steps.code)) <= 110000 ? base64.encode(steps.code) : "-" }}'
      - if: steps.inline == "-"
        tool: fs.write
        with: { path: "${{ inputs.file }}", content: "${{ steps.code }}" }
      - id: ran
        tool: shell.run
        with:
          timeout: ${{ inputs.timeout }}
          command: |
            python3 -I -X utf8 - ./${{ inputs.file }} '${{ steps.inline }}' <<'PYTHON' && ${{ inputs.interpreter }} ./${{ inputs.file }}
            import base64, pathlib, sys, textwrap
            file = pathlib.Path(sys.argv[1])
            code = file.read_text() if sys.argv[2] == "-" else base64.b64decode(sys.argv[2]).decode()
            file.write_text(textwrap.dedent(code.replace("\r\n", "\n")).strip() + "\n")
            PYTHON
    output: >-
      ${{ steps.ran.exit_code == 0 ? steps.ran.stdout :
      "==CODE EXECUTION FAILED==\n%s\nExit code: %s\n%s".format([
      steps.ran.get("stopped", "The program ended with an error."), steps.ran.exit_code, steps.ran.stderr]) }}

  code_save_and_run:
    description: >-
      Replace the workspace's files with the fenced blocks of a text, each under the name on the line before it, and run
      main.py for three seconds. Gives the files and what happened, or the text itself if it has no such block.
    inputs:
      text: { type: string }
    steps:
      - id: files
        value: >-
          ${{ regex.extractAll(inputs.text, r"(?ms)^[^\n`]*\w\.\w+[^\w\n]*\n\s*```[^\n]*\n.*?^\s*```").map(block,
          regex.groups(block, r"(?s)([\w./-]*\w\.\w+)[^\w\n]*\n\s*```[^\n]*\n(.*)```")) }}
      - if: size(steps.files) > 0
        tool: shell.run
        with: { command: "find . -mindepth 1 -maxdepth 1 ! -name attachments ! -name .git -exec rm -rf {} +" }
      - foreach: steps.files
        steps: { tool: fs.write, with: { path: "${{ item[0] }}", content: "${{ item[1] }}" } }
      - id: ran
        if: size(steps.files) > 0
        tool: shell.run
        with: { command: timeout -k 1 3 python3 -B -u main.py }
    output: >-
      ${{ steps.ran == null ? inputs.text :
      steps.files.map(file, "%s\n```\n%s```\n\n".format(file)).join("") +
      (steps.ran.exit_code == 0 || steps.ran.stderr == "" ?
      steps.ran.stdout + "\nThe software run successfully without errors." : steps.ran.stderr) }}

  find_all:
    description: Give each match of a pattern by Python's rules, for one that RE2 cannot run, or runs too slowly.
    inputs:
      text: { type: string }
      pattern: { type: string }
      group: { type: string, default: "0", description: A number or a name. }
    steps:
      - id: file
        value: .chatdev-${{ sha256(json.encode(inputs)) }}
      - id: inline
        value: '${{ size(base64.encode(json.encode(inputs))) <= 110000 ? base64.encode(json.encode(inputs)) : "-" }}'
      - if: steps.inline == "-"
        tool: fs.write
        with: { path: "${{ steps.file }}", content: "${{ json.encode(inputs) }}" }
      # Only the positions come back, since shell.run leaves out the middle of a long output.
      - id: ran
        tool: shell.run
        with:
          timeout: 60
          command: |
            python3 -I -X utf8 - ${{ steps.file }} '${{ steps.inline }}' <<'PYTHON'
            import base64, json, pathlib, re, sys
            file = pathlib.Path(sys.argv[1])
            given = json.loads(file.read_text() if sys.argv[2] == "-" else base64.b64decode(sys.argv[2]))
            file.unlink(missing_ok=True)
            group = int(given["group"]) if given["group"].isdigit() else given["group"]
            spans = [match.span(group) for match in re.finditer(given["pattern"], given["text"])]
            if len(spans) > 1000:
                sys.exit("The pattern has more than 1,000 matches.")
            print(json.dumps([span for span in spans if span[0] >= 0]))
            PYTHON
      - *check
    output: ${{ json.decode(steps.ran.stdout).map(span, inputs.text.substring(span[0], span[1])) }}
