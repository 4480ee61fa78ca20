"""A stand-in for a coding agent. It records its call, and does what its task's first word says."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

records = Path(RECORDS)  # noqa: F821 - defined by the line that is put before this file
given = sys.stdin.read()
parts = (given or sys.argv[-1]).split("\n\n---\n\n")
task = next(part for part in parts[1:] if not part.startswith("You "))
verb, _, rest = task.partition(" ")
pids = [os.getpid()]
if verb in ("hold", "litter"):
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    pids.append(subprocess.Popen([sys.executable, "-ISc", "import time; time.sleep(170)"]).pid)

call = {"argv": sys.argv, "stdin": given, "task": task, "pids": pids}
call |= {"cwd": str(Path.cwd()), "env": dict(os.environ), "files": sorted(os.listdir())}  # noqa: PTH208
draft = records / f"{time.time_ns()}-{os.getpid()}"
draft.write_text(json.dumps(call))
draft.rename(draft.with_suffix(".json"))

if verb == "hold":
    deadline = time.monotonic() + 170
    while not (records / "free").exists() and time.monotonic() < deadline:
        time.sleep(0.02)
elif verb == "fail":
    sys.exit(f"it broke with {os.environ.get('AGENT_API_KEY')}")
elif verb in ("edit", "commit") or (verb == "half" and not Path(rest).exists()):
    Path(rest).write_text("changed")
    if verb == "commit":
        who = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", "add", "."], check=True)
        subprocess.run(["git", *who, "commit", "-qm", "Change"], check=True)
    elif verb == "half":
        sys.exit(1)
elif verb == "flood":
    print("x" * 1_000_001)
print(f"<{task[:100]}>")
