"""The `sparring` command, and `python -m sparring`."""

import sys


def main() -> None:
    try:
        from sparring.cli import main as command  # Here, since Ctrl-C may come while it loads.

        command.main()
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        sys.exit(130)


if __name__ == "__main__":
    main()
