"""Following a page of the docs.

A fenced block with a file name is added to that file. Other Python is run, and so are `sparring` commands.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

from toys.small_runs import USERS_ENVIRONMENT, run_command

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page):
    """Each one's language, file name and text. `page` is a name in the docs, or a whole path."""
    return re.findall(r"^```(\w+) ?(\S*)\n(.*?)^```", (DOCS / page).read_text(), re.MULTILINE | re.DOTALL)


def commands(text):
    lines = (shlex.split(line, comments=True) for line in text.splitlines())
    return [words[1:] for words in lines if words[:1] == ["sparring"]]


def in_a_new_process(*arguments):
    finished = run_command(*arguments)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def follow(page, run=in_a_new_process):
    """In the current folder. Gives what each command printed."""
    printed = []
    for language, name, text in blocks(page):
        if name:
            with Path(name).open("a") as file:
                file.write(text)
        elif language == "python":
            subprocess.run([sys.executable, "-c", text], env=USERS_ENVIRONMENT, check=True)
        elif language == "sh":
            printed += [run(*arguments) for arguments in commands(text)]
    return printed
