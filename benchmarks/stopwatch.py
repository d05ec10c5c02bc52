"""`python stopwatch.py COMMAND...` runs the command, and prints what it used as JSON.

It is a process of its own because a child's peak memory starts from that of its parent.
"""

import json
import subprocess
import sys
import time

start = time.perf_counter()
done = subprocess.run(sys.argv[1:], capture_output=True, encoding="utf-8", errors="replace")
wall = time.perf_counter() - start
cpu, megabytes = wall, None
if sys.platform != "win32":
    import resource

    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu, megabytes = (
        used.ru_utime + used.ru_stime,
        used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024),
    )
print(json.dumps([wall, cpu, megabytes, done.returncode, done.stdout, done.stderr]))
