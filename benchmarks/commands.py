"""Time every command on synthetic walkers, from the side, with no cache and with start-up.

python benchmarks/commands.py PEOPLE
"""

import os
import sys
import tempfile
from pathlib import Path

from timing import gaitid

COMMANDS = """
--help
synth {0}/data --views 90 --subjects {1}
check {0}/data --no-cache
preprocess {0}/data --out {0}/cleaned --no-cache
extract {0}/data --out {0}/features.npz --no-cache
select {0}/data --out {0}/select --no-cache
evaluate {0}/data --out {0}/evaluate --no-cache
reproduce {0}/data --out {0}/reproduce --no-cache
train {0}/data --out {0}/model.npz --no-cache
inspect {0}/data/001/nm-01 --out {0}/walk.png
enroll {0}/gallery.db {0}/data
identify {0}/gallery.db {0}/data/001/nm-01
verify {0}/gallery.db 001 {0}/data/001/nm-01
gallery list {0}/gallery.db
gallery test {0}/gallery.db
gallery forget {0}/gallery.db 001
cache info
"""

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["GAITID_CACHE"] = str(Path(folder, "cache"))
        for line in COMMANDS.strip().splitlines():
            taken, _ = gaitid(*(word.format(folder, sys.argv[1]) for word in line.split()))
            print(f"{line.partition(' {')[0]}: {taken:.1f} s", flush=True)
