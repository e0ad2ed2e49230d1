"""The `sparring` command, and `python -m sparring`."""

import sys

from sparring.durations import begin_command


def main() -> None:
    begin_command()
    try:
        from sparring.cli import main as command  # Here, since Ctrl-C may come while it loads.

        command.main()
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        sys.exit(130)


if __name__ == "__main__":
    main()
