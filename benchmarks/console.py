"""How the console fares with 100,000 sessions: first paint, and scrolling through them all."""

import tempfile
import time
from pathlib import Path

from tests.support.api import Api
from tests.support.browsers import chromium
from tests.support.files import TRIVIAL
from tests.support.processes import API_KEY, Process, write_files
from tests.support.sessions import fill_with_sessions

SESSIONS = 100_000
ROW = 40

# Jumps to the end on every frame, which no reader can, and notes how long each frame takes.
SCROLL = """async (height) => {
  const list = document.querySelector(".scroller"), frames = [];
  for (let last = performance.now(); list.scrollHeight < height; last += frames.at(-1)) {
    list.scrollTop = list.scrollHeight;
    await new Promise(requestAnimationFrame);
    frames.push(performance.now() - last);
  }
  return frames.sort((a, b) => a - b);
}"""


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        folder = write_files(Path(scratch), TRIVIAL)
        with Process("up", folder, "--port", 0, HOOKLINE_API_KEY=API_KEY) as server:
            fill_with_sessions(Api(server), folder / ".hookline", SESSIONS)
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            page.add_init_script(f"localStorage['hookline.key'] = '{API_KEY}'")
            for place, drawn in (("overview", ".chart"), ("sessions", "a.row")):
                began = time.perf_counter()
                page.goto(f"{server.url}/#/default/{place}")
                page.wait_for_selector(drawn)
                print(f"{place}: drawn after {time.perf_counter() - began:.2f} s")
            began = time.perf_counter()
            frames = page.evaluate(SCROLL, SESSIONS * ROW)
            median, slow = frames[len(frames) // 2], frames[len(frames) * 99 // 100]
            print(f"scrolled through {SESSIONS:,} in {time.perf_counter() - began:.0f} s")
            print(f"frames: median {median:.0f} ms, p99 {slow:.0f} ms, worst {frames[-1]:.0f} ms")


if __name__ == "__main__":
    main()
