"""What the dashboard and the report show, as data, and the script that draws it."""
